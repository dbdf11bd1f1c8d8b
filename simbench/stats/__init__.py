"""Intervals, paired comparisons and effects: tables in, estimates out."""
