"""Pure functions: stability, recovery and complexity."""
