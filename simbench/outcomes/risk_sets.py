from simbench.outcomes.survival import RiskSets  # noqa: F401  # FORWARD
