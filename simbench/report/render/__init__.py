"""Write a report's parts into files."""
