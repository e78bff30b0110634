"""The spread of estimates across replications, and how well standard errors describe it.

The usual Monte Carlo SEs of these measures hold for normal estimates. Where the estimates'
kurtosis plainly says otherwise, forms that assume no distribution replace them.
"""

import numpy as np

from simstudy.analysis.block import Block
from simstudy.analysis.measures.accuracy import efficiency_bound
from simstudy.analysis.measures.averages import Measured, mean, root, standard_deviation


def kurtosis(block: Block) -> Measured:
    z = block["deviation"] / np.sqrt((block["deviation"] ** 2).mean(axis=1, keepdims=True))
    square = z * z
    value, skewness = (square * square).mean(axis=1), (square * z).mean(axis=1)
    square *= square - 2 * value[:, None]
    square -= 4 * skewness[:, None] * z  # now the influence values
    return value, mean(square)[1]


def is_far_from_normal(kurtosis: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """By more than chance allows, and by enough to put the usual formulas out by a fifth."""
    return np.abs(kurtosis - 3) > np.maximum(1, 3 * np.sqrt(24 / count))


def _kurtosis(block: Block) -> np.ndarray:
    square = block["squared_deviation"]
    return np.einsum("ij,ij->i", square, square) / block.count / square.mean(axis=1) ** 2


def empirical_se(block: Block) -> Measured:
    count, variance = block.count, mean(block["squared_deviation"])
    if block.cells.pooled or count < 2:
        return root(variance)
    value, tails = np.sqrt(variance[0]), _kurtosis(block)
    free = np.sqrt((tails - (count - 3) / (count - 1)) / (4 * count))
    return value, value * np.where(
        is_far_from_normal(tails, count), free, (2 * (count - 1)) ** -0.5
    )


def model_se(block: Block) -> Measured:
    return root(mean(block["variance"]))


def se_ratio(block: Block) -> Measured:
    count, variance, square = block.count, block["variance"], block["squared_deviation"]
    (model, model_mcse), empirical = mean(variance), square.mean(axis=1)
    value = np.where(empirical > 0, np.sqrt(model / empirical), np.nan)
    if count < 2:
        return value, None
    relative_error = np.sqrt((model_mcse / (2 * model)) ** 2 + 1 / (2 * (count - 1)))
    use_free = block.cells.pooled | is_far_from_normal(_kurtosis(block), count)
    if use_free.any():
        influence = variance / model[:, None] - square / empirical[:, None]
        free = standard_deviation(influence) / (2 * np.sqrt(count))
        relative_error = np.where(use_free, free, relative_error)
    return value, np.where(value == 0, 0, value * relative_error)


def model_se_error_pct(block: Block) -> Measured:
    value, mcse = se_ratio(block)
    return 100 * (value - 1), None if mcse is None else 100 * mcse


def relative_variance(block: Block) -> Measured:
    """n times the variance across replications, over the efficiency bound."""
    (spread, spread_mcse), (bound, bound_mcse) = empirical_se(block), efficiency_bound(block)
    value = np.where(bound > 0, block.n * spread**2 / bound, np.nan)
    return value, value * np.hypot(2 * spread_mcse / spread, bound_mcse / bound)


def relative_precision(own: np.ndarray, reference: np.ndarray) -> Measured:
    """100 (variance of `reference` / variance of `own` - 1), with NaN where a pair is broken."""
    paired = ~np.isnan(reference)
    count = paired.sum(axis=1)

    def average(terms: np.ndarray) -> np.ndarray:
        return np.where(paired, terms, 0).sum(axis=1) / count

    own, reference = own - average(own)[:, None], reference - average(reference)[:, None]
    own_variance, reference_variance = average(own**2), average(reference**2)
    ratio = np.where(own_variance > 0, reference_variance / own_variance, np.nan)
    correlation_squared = average(own * reference) ** 2 / (own_variance * reference_variance)
    normal = 4 * np.maximum(1 - correlation_squared, 0)
    first, second = own**2 / own_variance[:, None], reference**2 / reference_variance[:, None]
    use_free = is_far_from_normal(average(first**2), count)
    use_free |= is_far_from_normal(average(second**2), count)
    variance = np.where(use_free, average((first - second) ** 2), normal)
    return 100 * (ratio - 1), 100 * ratio * np.sqrt(variance / (count - 1))
