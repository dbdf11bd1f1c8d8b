"""The entry points for scripts and notebooks, which the command line shares."""
