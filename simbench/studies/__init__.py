"""What belongs to one study alone. Only its experiment's YAML file names it."""
