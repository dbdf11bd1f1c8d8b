"""From checked settings to the cells of a study."""
