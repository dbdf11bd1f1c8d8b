"""How `adapter.py` inspects a plug-in selector, and reads a ranking from its results."""
