"""Simulated data whose true features are known."""
