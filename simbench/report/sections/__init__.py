"""The sections that any study may list."""
