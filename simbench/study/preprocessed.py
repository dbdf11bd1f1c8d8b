from simbench.study.drawing import preprocessed  # noqa: F401  # FORWARD
