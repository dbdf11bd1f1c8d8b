"""Impurity importances of extremely randomised trees, which are grown but never stored."""

import numpy as np

from simbench.arrays import Codes, Floats, Indices, Labels, Matrix
from simbench.jit import helper, kernel


def forest_importances(
    columns: Matrix,
    y: Labels,
    counts: Codes,
    n_trees: int,
    max_depth: int | None,
    rng: np.random.Generator,
) -> Floats:
    """Return each feature's share of the decrease in impurity, averaged over the trees.

    `columns` has a row per feature, and `counts` weighs the samples. The trees are those of
    scikit-learn's `ExtraTreesClassifier`: a node draws sqrt(p) features, cuts each at a uniform
    point of its range, and keeps the best cut. The impurity is Gini's, or a response's variance.
    """
    importances = np.zeros(len(columns))
    response = None
    if y.dtype.kind == "f":  # Equal values count as a class, so that a pure node is a leaf.
        response, y = y - y.mean(), np.unique(y, return_inverse=True)[1]
    weights, by_class = counts.astype(np.float64), np.argsort(y, kind="stable")
    _grow(columns, y, response, weights, by_class, n_trees, max_depth or len(y), rng, importances)
    return importances / (importances.sum() or 1)


@kernel
def _grow(
    columns: Matrix,
    y: Codes,
    response: Floats | None,
    weights: Floats,
    by_class: Indices,
    n_trees: int,
    max_depth: int,
    rng: np.random.Generator,
    importances: Floats,
) -> None:
    """Add each tree's shares to `importances`. A node is a stretch of `rows`, sorted by class."""
    n_features, n = columns.shape
    n_tried = max(1, int(np.sqrt(n_features)))
    features = np.arange(n_features)
    values, node_weights, spare = np.empty(n), np.empty(n), np.empty(n, np.uintp)
    class_ends, class_weights = np.empty(n, np.uintp), np.empty(n)
    for _ in range(n_trees):
        rows, gains = by_class.astype(np.uintp), np.zeros(n_features)
        nodes = [(0, n, 0)]
        while nodes:
            start, end, depth = nodes.pop()
            node = rows[start:end]
            n_classes = _tally_classes(node, y, weights, node_weights, class_ends, class_weights)
            if n_classes == 1:
                continue
            best_gain, best_feature, best_cut = -1.0, -1, 0.0
            for drawn in range(n_features):
                if drawn >= n_tried and best_feature >= 0:  # Go on while all were constant.
                    break
                pick = drawn + int(rng.random() * (n_features - drawn))
                features[drawn], features[pick] = features[pick], features[drawn]
                low, high = _gather(columns, features[drawn], node, values)
                if low == high:
                    continue
                cut = low + rng.random() * (high - low)
                cut = cut if cut < high else low  # Rounding must not empty the right side.
                if response is None:
                    gain = _gini_gain(
                        values, cut, node_weights, class_ends, class_weights, n_classes
                    )
                else:
                    gain = _variance_gain(values, cut, node_weights, node, response)
                if gain > best_gain:
                    best_gain, best_feature, best_cut = gain, features[drawn], cut
            if best_feature < 0:
                continue
            gains[best_feature] += best_gain
            if depth + 1 < max_depth:
                middle = start + _partition(node, columns[best_feature], best_cut, spare)
                nodes.append((start, middle, depth + 1))
                nodes.append((middle, end, depth + 1))
        if gains.sum() > 0:
            importances += gains / gains.sum()


@helper(inline="always")
def _tally_classes(
    node: Indices, y: Codes, weights: Floats, node_weights: Floats, ends: Indices, totals: Floats
) -> int:
    """Count the node's classes, and note where each ends and what it weighs."""
    n_classes = 0
    for i in range(len(node)):
        if i == 0 or y[node[i]] != y[node[i - 1]]:
            totals[n_classes] = 0.0
            n_classes += 1
        node_weights[i] = weights[node[i]]
        ends[n_classes - 1] = i + 1
        totals[n_classes - 1] += node_weights[i]
    return n_classes


@helper(fastmath=True)
def _gather(columns: Matrix, feature: int, node: Indices, values: Floats) -> tuple[float, float]:
    """Copy a feature's values in the node to `values`, and return their least and greatest."""
    low = high = columns[feature, node[0]]
    for i in range(len(node)):
        value = values[i] = columns[feature, node[i]]
        low, high = min(low, value), max(high, value)
    return low, high


@helper(fastmath=True)
def _gini_gain(
    values: Floats, cut: float, weights: Floats, ends: Indices, totals: Floats, n_classes: int
) -> float:
    """Return the decrease in Gini impurity times the node's weight."""
    left = whole = left_squares = right_squares = whole_squares = 0.0
    start = np.uintp(0)
    for code in range(n_classes):
        below = 0.0
        for i in range(start, ends[code]):
            below += weights[i] * (values[i] <= cut)
        start = ends[code]
        left, whole = left + below, whole + totals[code]
        left_squares += below**2
        right_squares += (totals[code] - below) ** 2
        whole_squares += totals[code] ** 2
    return max(left_squares / left + right_squares / (whole - left) - whole_squares / whole, 0.0)


@helper(fastmath=True)
def _variance_gain(
    values: Floats, cut: float, weights: Floats, node: Indices, response: Floats
) -> float:
    """Return the decrease in the response's variance times the node's weight."""
    left = whole = left_sum = whole_sum = 0.0
    for i in range(len(node)):
        below, value = weights[i] * (values[i] <= cut), response[node[i]]
        left, left_sum = left + below, left_sum + below * value
        whole, whole_sum = whole + weights[i], whole_sum + weights[i] * value
    return (left_sum - left * whole_sum / whole) ** 2 * whole / (left * (whole - left))


@helper(inline="always")
def _partition(node: Indices, column: Floats, cut: float, spare: Indices) -> int:
    """Move the rows up to the cut to the front, in their order, and return their number."""
    n_left = n_right = 0
    for i in range(len(node)):
        row = node[n_left] = spare[n_right] = node[i]
        goes_left = column[row] <= cut
        n_left, n_right = n_left + goes_left, n_right + 1 - goes_left
    for i in range(n_right):
        node[n_left + i] = spare[i]
    return n_left
