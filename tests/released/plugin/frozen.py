"""A user's own code. Its bytes are part of the recorded keys, so never edit it."""

import numpy as np


def mean_gap(X, y, power=1):
    means = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
    return np.ptp(means, axis=0) ** power / X.std(axis=0)


def shifted(n_samples, random_state):
    rng = np.random.default_rng(random_state)
    y = np.arange(n_samples) % 2
    X = rng.laplace(size=(n_samples, 12))
    X[:, :3] += y[:, None]
    return X, y, [0, 1, 2]
