"""The solver's compiled loops.

`columns` is the design transposed, (p, n). Data arrays are read-only; empty `weights` or `offset`
means none. Rows go through in blocks that fit the cache, so a pass reads the design once.
"""

import math

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.glm._functions import exp, log, mills_ratio, one_minus_exp

Array = np.ndarray

LINEAR, LOGIT, PROBIT, POISSON, IDENTITY, LOG = range(6)
CONVERGED, STALLED, COLLINEAR = range(3)
ACTIVE = 1e-7  # a row this near the edge of the allowed means is on the boundary

_BLOCK = 256


@kernel(reorder=True)
def row_terms(
    family: int,
    index: Array,
    y: Array,
    weights: Array,
    barrier: float,
    expected: bool,
    score: Array,
    curvature: Array,
) -> float:
    """Fill each row's weighted score and curvature; return the log-likelihood of the rows.

    That is -inf if a mean is not allowed. `barrier` pulls y towards 1/2 (identity and log links).
    """
    total, outside = 0.0, 0
    pull = 1 / (1 + 2 * barrier)
    if family == LINEAR:
        for i in range(len(y)):
            score[i], curvature[i] = weights[i] * (y[i] - index[i]), weights[i]
            total -= 0.5 * score[i] * (y[i] - index[i])
    elif family == LOGIT:
        product, weighted = 1.0, len(y) > _BLOCK
        for i in range(len(y)):
            eta, odds = index[i], exp(-abs(index[i]))
            large = 1 / (1 + odds)
            wrong = 1 - y[i] if eta > 0 else y[i]  # the share on the less likely side
            residual = wrong - odds * large
            total -= weights[i] * wrong * abs(eta)
            score[i] = weights[i] * (-residual if eta > 0 else residual)
            curvature[i], product = odds * large, product * large
            weighted |= weights[i] != 1
        total += 0.0 if weighted else log(product)  # one log for a whole block
        for i in range(len(y) if weighted else 0):
            total += weights[i] * log(1 - curvature[i])
        for i in range(len(y)):
            curvature[i] *= weights[i] * (1 - curvature[i])
    elif family == POISSON:
        for i in range(len(y)):
            mean = exp(index[i])
            total += weights[i] * (y[i] * index[i] - mean)
            score[i], curvature[i] = weights[i] * (y[i] - mean), weights[i] * mean
    elif family == IDENTITY:
        for i in range(len(y)):
            mean, rest = index[i], 1 - index[i]
            outside += (mean <= 0) | (rest <= 0)
            yes, no = (y[i] + barrier) * pull, (1 - y[i] + barrier) * pull
            precision = 1 / (mean * rest)
            up, down = yes * rest * precision, no * mean * precision
            total += weights[i] * (yes * log(mean) + no * log(rest))
            score[i] = weights[i] * (up - down)
            curvature[i] = weights[i] * precision * (1.0 if expected else up * rest + down * mean)
    elif family == LOG:
        for i in range(len(y)):
            outside += index[i] >= 0
            mean = exp(index[i])
            rest = one_minus_exp(index[i], mean)
            yes, no = (y[i] + barrier) * pull, (1 - y[i] + barrier) * pull
            total += weights[i] * (yes * index[i] + no * log(rest))
            score[i] = weights[i] * (yes - no * mean / rest)
            curvature[i] = weights[i] * mean / rest * (1.0 if expected else no / rest)
    else:
        for i in range(len(y)):
            far, wrong = abs(index[i]), 1 - y[i] if index[i] > 0 else y[i]
            log_density, mills = -0.5 * far * far - 0.9189385332046727, mills_ratio(far)
            density = exp(log_density)
            large = 1 - density * mills
            out, back = density / large, 1 / mills  # the pulls of the likely and unlikely outcomes
            total += weights[i] * ((1 - wrong) * log(large) + wrong * (log_density + log(mills)))
            residual = wrong * back - (1 - wrong) * out
            score[i] = weights[i] * (-residual if index[i] > 0 else residual)
            observed = (1 - wrong) * out * (out + far) + wrong * back * (back - far)
            curvature[i] = weights[i] * (out * back if expected else observed)
    return -np.inf if outside else total


@kernel(reorder=True)
def _add_index(columns: Array, first: int, coefficients: Array, index: Array) -> None:
    for j in range(len(coefficients)):
        column, coefficient = columns[j, first:], coefficients[j]
        for i in range(len(index)):
            index[i] += coefficient * column[i]


@kernel(reorder=True)
def evaluate(
    family: int,
    columns: Array,
    y: Array,
    weights: Array,
    offset: Array,
    coefficients: Array,
    barrier: float,
    expected: bool,
    index: Array,
    sums: Array,
) -> float:
    """The log-likelihood. Fills `index`, and `sums` with the information's lower triangle above
    a last row that holds the score."""
    p, n = columns.shape
    work = np.empty((4, _BLOCK))
    ones, score, curvature, scaled = work[0], work[1], work[2], work[3]
    for i in range(_BLOCK):
        ones[i] = 1.0
    for j in range(p + 1):
        for k in range(p):
            sums[j, k] = 0.0
    total = 0.0
    for first in range(0, n, _BLOCK):
        last = min(first + _BLOCK, n)
        eta, shift = index[first:last], offset[first:last]
        for i in range(len(eta)):
            eta[i] = 0.0
        for i in range(len(shift)):
            eta[i] = shift[i]
        _add_index(columns, first, coefficients, eta)
        mass = weights[first:last] if len(weights) else ones
        total += row_terms(family, eta, y[first:last], mass, barrier, expected, score, curvature)
        if total == -np.inf:
            break
        for j in range(p):
            column = columns[j, first:]
            along = square = 0.0
            for i in range(len(eta)):
                scaled[i] = curvature[i] * column[i]
                along += score[i] * column[i]
                square += scaled[i] * column[i]
            sums[p, j] += along
            sums[j, j] += square
            for k in range(0, j, 4):  # four sums at once; those past j are discarded
                a, b = columns[k, first:], columns[k + 1, first:]
                c, d = columns[min(k + 2, j), first:], columns[min(k + 3, j), first:]
                sum_a = sum_b = sum_c = sum_d = 0.0
                for i in range(len(eta)):
                    sum_a += scaled[i] * a[i]
                    sum_b += scaled[i] * b[i]
                    sum_c += scaled[i] * c[i]
                    sum_d += scaled[i] * d[i]
                for m in range(min(4, j - k)):
                    sums[j, k + m] += (sum_a, sum_b, sum_c, sum_d)[m]
    return total


@kernel(reorder=True)
def invert(sums: Array, root: Array) -> float:
    """Fill the lower-triangular `root` so that root' root inverts the information in `sums`.

    Returns the largest variance inflation factor; infinite if rounding swamps a pivot.
    """
    p, swamped = len(root), False
    for j in range(p):
        pivot = sums[j, j]
        for k in range(p):
            root[j, k] = 0.0
        for k in range(j):
            factor = 0.0
            for m in range(k + 1):
                factor += root[k, m] * sums[j, m]
            pivot -= factor * factor
            for m in range(k + 1):
                root[j, m] -= factor * root[k, m]
        if not pivot > 1e-15 * sums[j, j]:
            pivot, swamped = 1e-15 * sums[j, j], True
        root[j, j] = 1.0
        for m in range(j + 1):
            root[j, m] /= math.sqrt(pivot)
    inflation = np.inf if swamped else 1.0
    for j in range(p):
        variance = 0.0
        for k in range(j, p):
            variance += root[k, j] * root[k, j]
        inflation = max(inflation, variance * sums[j, j])
    return inflation


@kernel(reorder=True)
def survey(
    family: int, columns: Array, y: Array, weights: Array
) -> tuple[float, float, int, int, int]:
    """The sums of the weights and of weighted y; counts of responses that the family refuses, of
    weights that are not positive, and of rows where the first column is not 1."""
    low = -1e300 if family == LINEAR else 0.0
    high = 1e300 if family in (LINEAR, POISSON) else 1.0
    mass, events, refused, empty, varying = float(len(y)), 0.0, 0, 0, 0
    for i in range(len(y)):
        refused += not (y[i] >= low) & (y[i] <= high)
        events += y[i]
    if len(weights):
        mass = events = 0.0
        for i in range(len(y)):
            empty += not weights[i] > 0
            mass += weights[i]
            events += weights[i] * y[i]
    for i in range(len(y) if len(columns) else 0):
        varying += columns[0, i] != 1
    return mass, events, refused, empty, varying


@kernel
def newton(
    family: int,
    columns: Array,
    y: Array,
    weights: Array,
    offset: Array,
    barrier: float,
    tolerance: float,
    limit: float,
    coefficients: Array,
    step: Array,
    index: Array,
    root: Array,
) -> tuple[int, float, float, float, int]:
    """Newton's method with step halving, from `coefficients`, which it updates.

    Gives up at once if the variance inflation at the start passes `limit`. A `limit` of 0 takes
    the first step with the `root` passed in: after the barrier is lowered, the former curvature
    leads straight to the new maximum. Returns the status, the log-likelihood, the Newton
    decrement, the variance inflation, and the number of rows that leave the answer in doubt.
    """
    p = len(coefficients)
    sums, trial = np.empty((p + 1, p)), np.empty(p)
    best, gain, inflation, length, steps, blocked = -np.inf, np.inf, 1.0, 1.0, 0, 0
    for j in range(p):
        step[j] = 0.0
    while True:
        for j in range(p):
            trial[j] = coefficients[j] + length * step[j]
        value = evaluate(
            family, columns, y, weights, offset, trial, barrier, steps < 0, index, sums
        )
        if not (value > -np.inf and (value >= best - 1e-13 * abs(best) - tolerance)):
            length /= 2
            blocked += family >= IDENTITY and barrier == 0 and value == -np.inf
            if steps == 0 or length < 1e-18 or blocked > 8:
                return STALLED, best, gain, inflation, 1
            continue
        best = value
        for j in range(p):
            coefficients[j] = trial[j]
        if gain < tolerance and steps > (limit == 0):
            return CONVERGED, best, gain, inflation, 0
        if steps or limit:
            inflation = invert(sums, root)
        if steps == 0 and limit and not inflation <= limit:
            return COLLINEAR, best, gain, inflation, 1
        if steps == 100 or (inflation == np.inf and barrier == 0):
            return STALLED, best, gain, inflation, 1
        gain, length, steps = 0.0, 1.0, steps + 1
        for j in range(p):
            along = step[j] = 0.0
            for k in range(j + 1):
                along += root[j, k] * sums[p, k]
            for k in range(j + 1):
                step[k] += along * root[j, k]
            gain += along * along
        if family == LINEAR:  # the second step removes the first one's rounding
            best = -np.inf if steps == 1 else best
            if steps == 2:
                break
        elif gain < tolerance and barrier == 0:
            break
    # The last step is too small to need checking, unless it moves some row's index far.
    change, doubtful = np.empty(_BLOCK), 0
    for j in range(p):
        coefficients[j] += step[j]
    for first in range(0, len(y), _BLOCK):
        eta = index[first : first + _BLOCK]
        for i in range(len(eta)):
            change[i] = 0.0
        _add_index(columns, first, step, change[: len(eta)])
        for i in range(len(eta)):
            eta[i] += change[i]
            doubtful += (family != LINEAR) & (abs(change[i]) > 0.01)
            doubtful += (family == IDENTITY) & ((eta[i] < ACTIVE) | (eta[i] > 1 - ACTIVE))
            doubtful += (family == LOG) & (eta[i] > -ACTIVE)
    return CONVERGED, best, gain, inflation, doubtful
