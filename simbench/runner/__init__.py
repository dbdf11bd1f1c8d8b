"""Plan the tasks of a study, run those that are missing, and store what they produce."""
