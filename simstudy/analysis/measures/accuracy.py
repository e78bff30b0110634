"""How far estimates fall from the truth. A simulated truth's own error joins the Monte Carlo SE."""

import numpy as np

from simstudy.analysis.block import Block
from simstudy.analysis.measures.averages import Measured, mean, quantile, root


def _with_truth_error(block: Block, measured: Measured, slope: np.ndarray | float = 1) -> Measured:
    """`slope` is the measure's derivative in the truth, whose error no replication averages out."""
    value, mcse = measured
    return value, np.hypot(mcse, slope * block.truth_mcse)


def mean_truth(block: Block) -> Measured:
    value, mcse = mean(block["truth"])
    return _with_truth_error(block, (np.where(mcse == 0, block["truth"][:, 0], value), mcse))


def bias(block: Block) -> Measured:
    return _with_truth_error(block, mean(block["error"]))


def root_n_bias(block: Block) -> Measured:
    value, mcse = bias(block)
    return np.sqrt(block.n) * value, np.sqrt(block.n) * mcse


def relative_bias(block: Block) -> Measured:
    truth = np.where(block["truth"] == 0, np.nan, block["truth"])
    slope = (block["estimate"] / truth**2).mean(axis=1)
    return _with_truth_error(block, mean(block["error"] / truth), slope)


def median_error(block: Block) -> Measured:
    return _with_truth_error(block, quantile(block.sorted("error"), 0.5))


def mse(block: Block) -> Measured:
    slope = 2 * block["error"].mean(axis=1)
    return _with_truth_error(block, mean(block["squared_error"]), slope)


def rmse(block: Block) -> Measured:
    return root(mse(block))


def mean_z(block: Block) -> Measured:
    value, mcse = mean(block["z"])
    value = np.where(np.isfinite(value), value, np.nan)  # some standard error was zero
    if not np.any(block.truth_mcse):
        return value, mcse
    return _with_truth_error(block, (value, mcse), (1 / block["se"]).mean(axis=1))


def bias_sharpened(block: Block) -> Measured:
    """The intercept of the errors' regression on the true influence curve's sample mean.

    That control has mean zero over all replications but not over the successful ones, so the
    failed ones enter too, each with an error of no deviation from the mean.
    """
    control, attempted = block["true_influence_mean"], block.attempted
    centre, squares = block.cells.moments("true_influence_mean")[:, block.index]
    spread = control - centre[:, None]
    influence = block["deviation"] * (attempted / block.count)[:, None]
    slope = (influence * spread).sum(axis=1) / squares
    influence -= slope[:, None] * spread
    residual_squares = np.einsum("ij,ij->i", influence, influence)
    of_failures = np.where(attempted > block.count, squares - (spread**2).sum(axis=1), 0)
    residual_variance = (residual_squares + slope**2 * of_failures) / (attempted - 2)
    mcse = np.sqrt(residual_variance * (1 / attempted + centre**2 / squares))
    value = block["error"].mean(axis=1) - slope * centre
    return _with_truth_error(block, (np.where(block.count > 2, value, np.nan), mcse))


def efficiency_bound(block: Block) -> Measured:
    """The variance of the true influence curve, from every sample that was drawn."""
    value, squares = block.cells.moments("true_influence_square")[:, block.index]
    return value, np.sqrt(squares / (block.attempted - 1) / block.attempted)
