from simbench.selectors._validation import is_plain, take_as_is  # noqa: F401  # FORWARD
