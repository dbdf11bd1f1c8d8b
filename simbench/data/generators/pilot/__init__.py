"""A model of the population behind a pilot study. `make_from_pilot` gives the method."""
