"""Advice from a pilot: which selector to use, and how many samples a study needs."""

from simbench.studies.advice.prediction import AdviceSummary
from simbench.studies.advice.section import answer

__all__ = ["AdviceSummary", "answer"]
