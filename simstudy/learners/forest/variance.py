"""The sampling variance of a forest's estimate: little bags, and the infinitesimal jackknife."""

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.core.errors import UsageError
from simstudy.learners.forest.trees import Trees

_LANES = 32  # points that the jackknife works on at once


def bag_variance(trees: Trees, table: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The variance strategy of generalized forests."""
    bag_size = trees.plan.sampling.bag_size
    if bag_size < 2:
        raise UsageError("A standard error needs a forest whose bag_size is at least 2.")
    return little_bags(table, trees.values, gradient, bag_size)


def jackknife_variance(trees: Trees, table: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The variance strategy of forests whose leaves hold an estimate each."""
    if not table.all():
        raise UsageError("The infinitesimal jackknife is not out of bag: give it points.")
    return infinitesimal_jackknife(trees.values[table, 0], trees.in_bag, trees.plan.sampling.size)


def debias(variance: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The posterior mean of a variance measured with a normal `error`, flat on [0, inf)."""
    from scipy.special import erfcx

    with np.errstate(all="ignore"):
        mills = np.sqrt(2 / np.pi) / erfcx(-variance / error / np.sqrt(2))
        return np.where(error == 0, 0.0, variance + error * mills)


def little_bags(
    table: np.ndarray, values: np.ndarray, gradient: np.ndarray, bag_size: int
) -> np.ndarray:
    """The variance between bags less that within them, over the bags whose trees are all usable."""
    sums = np.zeros((3, table.shape[1]))
    _add_bags(table, values, np.ascontiguousarray(gradient.T), bag_size, sums)
    bags, squared_sums, squares = sums
    with np.errstate(all="ignore"):
        between, total = squared_sums / (bags * bag_size**2), squares / (bags * bag_size)
        noise = (total - between) / (bag_size - 1)
        return debias(between - noise, np.maximum(between, noise) * np.sqrt(2 / bags))


def infinitesimal_jackknife(estimates: np.ndarray, in_bag: np.ndarray, size: int) -> np.ndarray:
    """From the (trees, points) estimates of trees that each drew `size` units."""
    trees, points = estimates.shape
    units = in_bag.shape[1] - 1
    raw, squares = np.empty((2, points))
    covariances, subsets = np.empty((units, _LANES)), np.zeros((4, 256, _LANES))
    for start in range(0, points, _LANES):
        block = slice(start, start + _LANES)
        count = len(raw[block])
        # One shape for every block, so that a point's sums do not depend on its companions.
        deviations = np.zeros((-(-trees // 32) * 32, _LANES))
        deviations[:trees, :count] = estimates[:, block]
        deviations[:trees] -= deviations.sum(axis=0) / trees
        _covary(deviations, in_bag, subsets, covariances)
        raw[block] = np.square(covariances).sum(axis=0)[:count] / trees**2
        squares[block] = np.square(deviations).sum(axis=0)[:count]
    monte_carlo = size * (units - size) / units * squares / trees**2
    factor = (units - 1) * units / (units - size) ** 2
    error = factor * np.maximum(raw, monte_carlo) * np.sqrt(2 / units)
    return debias(factor * (raw - monte_carlo), error)


@kernel(allocates=False)
def _add_bags(
    table: np.ndarray, values: np.ndarray, gradient: np.ndarray, bag_size: int, sums: np.ndarray
) -> None:
    for first in range(0, len(table), bag_size):
        for point in range(table.shape[1]):
            total = squares = 0.0
            usable = True
            for tree in range(first, first + bag_size):
                leaf, influence = table[tree, point], 0.0
                for term in range(values.shape[1]):
                    influence += gradient[point, term] * values[leaf, term]
                usable &= leaf > 0
                total += influence
                squares += influence * influence
            sums[0, point] += usable
            sums[1, point] += usable * total * total
            sums[2, point] += usable * squares


@kernel(allocates=False)
def _covary(
    deviations: np.ndarray, in_bag: np.ndarray, subsets: np.ndarray, covariances: np.ndarray
) -> None:
    """Each unit's sum of the deviations of the trees that drew it.

    The sums over all 256 subsets of eight trees are tabulated, so one look-up serves eight trees.
    """
    covariances[:] = 0.0
    last = len(in_bag) - 1
    for first in range(0, len(deviations), 32):
        for tree in range(32):
            byte, bit = tree >> 3, 1 << (tree & 7)
            for subset in range(bit):
                for lane in range(_LANES):
                    added = subsets[byte, subset, lane] + deviations[first + tree, lane]
                    subsets[byte, bit + subset, lane] = added
        # Past the last tree the deviations are zero, so any byte serves.
        a, b = in_bag[first >> 3], in_bag[min((first >> 3) + 1, last)]
        c, d = in_bag[min((first >> 3) + 2, last)], in_bag[min((first >> 3) + 3, last)]
        for unit in range(len(covariances)):
            i, j, k, m = a[unit], b[unit], c[unit], d[unit]
            for lane in range(_LANES):
                covariances[unit, lane] += (subsets[0, i, lane] + subsets[1, j, lane]) + (
                    subsets[2, k, lane] + subsets[3, m, lane]
                )
