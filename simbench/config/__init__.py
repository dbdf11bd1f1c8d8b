"""From a command line, through Hydra, to a checked study."""
