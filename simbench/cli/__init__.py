"""The `simbench` command."""
