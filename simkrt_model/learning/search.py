"""The inner loop of training, compiled: the best kernel and labels for each feature of a node.

Targets and labels run from -1 (different) to 1 (same). Names follow the paper.
"""

import numpy as np
from numba import njit, prange


@njit(cache=True, parallel=True)
def score_features(
    levels: np.ndarray,
    features: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    positives: int,
    curves: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill row n of ``out`` with (fit, kernel, left label, right label) for ``features[n]``.

    The first ``positives`` of ``pairs`` are "same". ``curves[level, kernel]`` is a kernel's value.
    Rows do not depend on each other, so the number of threads cannot change the result.
    """
    for n in prange(len(features)):
        _score_feature(levels[features[n]], pairs, weights, positives, curves, out[n])


@njit(cache=True)
def _score_feature(
    row: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    positives: int,
    curves: np.ndarray,
    out: np.ndarray,
) -> None:
    levels, kernels = curves.shape
    same = _histogram(row, pairs[:positives], weights[:positives], levels)
    different = _histogram(row, pairs[positives:], weights[positives:], levels)

    # Every kernel's sums come from the two histograms, with no further pass over the pairs.
    left_weight, a, p = np.zeros(kernels), np.zeros(kernels), np.zeros(kernels)
    weight = target = 0.0
    for level in range(levels):
        w, wy = same[level] + different[level], same[level] - different[level]
        weight += w
        target += wy
        for kernel in range(kernels):
            k = curves[level, kernel]
            left_weight[kernel] += w * k
            a[kernel] += w * k * k
            p[kernel] += wy * k

    out[0] = -1.0
    for kernel in range(kernels):
        b = left_weight[kernel] - a[kernel]
        c = weight - left_weight[kernel] - b
        fit, left, right = best_labels(a[kernel], b, c, p[kernel], target - p[kernel])
        if fit > out[0]:
            out[0], out[1], out[2], out[3] = fit, kernel, left, right


@njit(cache=True)
def _histogram(row: np.ndarray, pairs: np.ndarray, weights: np.ndarray, levels: int) -> np.ndarray:
    counts = np.zeros(levels)
    for n in range(len(pairs)):
        counts[row[pairs[n]]] += weights[n]
    return counts


@njit(cache=True)
def best_labels(a: float, b: float, c: float, p: float, q: float) -> tuple[float, float, float]:
    """(fit, left, right): least-squares labels within [-1, 1], and the error they remove."""
    if min(a, c) <= 1e-9 * (a + c) or a * c - b * b <= 1e-9 * a * c:
        return -1.0, 0.0, 0.0  # the kernel does not tell these pairs apart
    left = (c * p - b * q) / (a * c - b * b)
    right = (a * q - b * p) / (a * c - b * b)
    if abs(left) <= 1 and abs(right) <= 1:
        return left * p + right * q, left, right

    # The error is convex, so its minimum is on an edge that faces the closed form.
    l1 = _clip(left)
    r1 = _clip((q - b * l1) / c)
    r2 = _clip(right)
    l2 = _clip((p - b * r2) / a)
    fit1 = 2 * (l1 * p + r1 * q) - (l1 * l1 * a + 2 * l1 * r1 * b + r1 * r1 * c)
    fit2 = 2 * (l2 * p + r2 * q) - (l2 * l2 * a + 2 * l2 * r2 * b + r2 * r2 * c)
    return (fit1, l1, r1) if fit1 >= fit2 else (fit2, l2, r2)


@njit(cache=True)
def _clip(label: float) -> float:
    return min(max(label, -1.0), 1.0)
