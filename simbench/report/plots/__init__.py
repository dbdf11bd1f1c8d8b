"""Each module draws one kind of plot from a tidy table."""
