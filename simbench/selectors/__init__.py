"""Feature selectors, each a scikit-learn estimator with a full ranking."""
