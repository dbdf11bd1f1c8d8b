"""The calibration matrix's plug-ins: a reader, selectors, and steps that see the outcome."""

import pickle
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectorMixin


def table(folder, name):
    """Return a saved dataset. It is the same on every call, and so counts as real data."""
    return pickle.loads(Path(folder, f"{name}.pickle").read_bytes())


def _response(y):
    """Return a number per row for any outcome: the event, the value or the class's place."""
    y = np.asarray(y)
    if y.dtype.names:
        return y["event"].astype(float)
    return y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1].astype(float)


def _correlations(X, y):
    X, y = X - X.mean(axis=0), _response(y) - _response(y).mean()
    return np.abs(y @ X) / np.maximum(np.linalg.norm(y) * np.linalg.norm(X, axis=0), 1e-12)


def correlation(X, y, groups=None):
    return _correlations(X, y)


def correlation_test(X, y, groups=None):
    return stats.beta.sf(_correlations(X, y) ** 2, 0.5, len(X) / 2 - 1)


correlation.outcomes = correlation_test.outcomes = ["classes", "continuous", "survival"]
correlation_test.returns = "p_values"


class KeepBest(SelectorMixin, BaseEstimator):
    """Keep the six features that go most with the outcome."""

    def fit(self, X, y):
        self.n_features_in_ = X.shape[1]
        self.support_ = np.argsort(-_correlations(X, y)).argsort() < 6
        return self

    def _get_support_mask(self):
        return self.support_


class ProtectOutcome(TransformerMixin, BaseEstimator):
    """Halve the training rows' noise around the outcome's effect, as some batch corrections do."""

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X

    def fit_transform(self, X, y):
        design = np.column_stack([np.ones(len(X)), _response(y)])
        return (X + design @ np.linalg.lstsq(design, X, rcond=None)[0]) / 2
