"""Forwards."""  # FORWARD
