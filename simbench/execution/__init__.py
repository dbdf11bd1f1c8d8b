"""Find the tasks that the store lacks, run them, and store what they produce."""
