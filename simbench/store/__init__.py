"""The SQLite file that holds every result."""
