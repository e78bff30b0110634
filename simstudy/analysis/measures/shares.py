"""Coverage, size and power, with their intervals and tests.

For one target these are binomial, and exact. For a group of targets a replication gives a share
of its points, and Student's t across replications serves instead.
"""

import numpy as np

from simstudy.analysis.block import Block
from simstudy.analysis.measures.averages import CONFIDENCE, Measured, mean, share
from simstudy.core.estimate import critical_value


def rate(block: Block, term: str) -> Measured:
    if block.cells.pooled and term != "all_covered":
        return mean(block[term])
    return share(block[term].sum(axis=1), block.count)


def limit(block: Block, term: str, side: int) -> Measured:
    """The lower (0) or upper (1) limit of the rate's Monte Carlo interval."""
    from simstudy.analysis.measures.exact import clopper_pearson

    exact = clopper_pearson(block[term].sum(axis=1), block.count)[side]
    if not block.cells.pooled:
        return exact, None
    value, mcse = rate(block, term)
    student = value + (2 * side - 1) * critical_value(CONFIDENCE, block.count - 1) * mcse
    return np.where(mcse > 0, student.clip(0, 1), exact), None


def p_value(block: Block, term: str, nominal: float) -> Measured:
    from scipy.special import stdtr

    from simstudy.analysis.measures.exact import binomial_p_value

    exact = binomial_p_value(block[term].sum(axis=1).round(), block.count, nominal)
    if not block.cells.pooled:
        return exact, None
    value, mcse = rate(block, term)
    student = 2 * stdtr(block.count - 1, -np.abs(value - nominal) / mcse)
    return np.where(mcse > 0, student, exact), None


def undercoverage_p_value(block: Block) -> Measured:
    from simstudy.analysis.measures.exact import at_most

    return at_most(block["covered"].sum(axis=1), block.count, block.cells.level), None


def size_p_value(block: Block) -> Measured:
    """Undefined where the truth is known and is not the null value."""
    value, _ = p_value(block, "rejected", block.alpha)
    if not block.has("truth"):
        return value, None
    gap = np.abs(block["truth"] - block.cells.null_value).max(axis=1)
    return np.where(gap <= 1e-12 + 3 * block.truth_mcse, value, np.nan), None


def coverage_counting_failures(block: Block, as_covered: bool) -> Measured:
    failures = block.attempted - block.count
    return share(block["covered"].sum(axis=1) + as_covered * failures, block.attempted)
