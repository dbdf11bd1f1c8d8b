"""The linear SVM under the wrapper selectors."""

from simbench.selectors.svm.classifier import LinearSVM

__all__ = ["LinearSVM"]
