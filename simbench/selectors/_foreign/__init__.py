"""What the adapter needs in order to understand other people's selectors."""
