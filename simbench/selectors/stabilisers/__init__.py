"""Remedies for unstable selections. Each wraps any selector, and is a selector itself."""
