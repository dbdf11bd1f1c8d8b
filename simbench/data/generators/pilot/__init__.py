"""A model of the population behind a pilot study. docs/advice.md gives the method."""
