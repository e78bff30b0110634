"""The best admissible split along one feature.

Every least size grows with a child's rows, so the admissible splits are one run of positions.
A scan gives the best score in the run and the number of rows that then go left.
"""

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.forest.ordering import rank_of, row_of
from simstudy.learners.forest.rule import EFFECTS, HIGH, Node, Rows, Rule


@kernel(allocates=False)
def best_split(
    entries: np.ndarray, rows: Rows, node: Node, rule: Rule, inverses: np.ndarray
) -> tuple[float, int]:
    """`entries` are the node's, in the feature's order; `inverses[k]` is 1 / k."""
    first = last = node.min_rows
    if rule.min_arm > 0 or rule.counts_estimation:
        first = _fewest_rows(entries, rows.tally, rows.deviation, node, rule)
        last = _fewest_rows(entries[::-1], rows.tally, rows.deviation, node, rule)
    last = len(entries) - last
    if first > last:
        return -np.inf, 0
    if rule.criterion == EFFECTS:
        return _scan_effects(entries, first, last, rows.response, rows.mass, rows.w, node, inverses)
    if rule.weighted or rule.penalty > 0 or rule.counts_estimation:
        return _scan_penalised(
            entries, first, last, rows.response, rows.mass, rows.deviation, node, rule
        )
    return _scan_means(entries, first, last, rows.response, inverses)


@kernel(allocates=False)
def _fewest_rows(
    entries: np.ndarray, tally: np.ndarray, deviation: np.ndarray, node: Node, rule: Rule
) -> int:
    """How many rows from the start of the list make an admissible child."""
    least_size = rule.alpha * node.squares if rule.stabilised else -np.inf
    tallies, total, squares = 0, 0.0, 0.0
    for i in range(len(entries)):
        row, count = row_of(entries[i]), i + 1
        tallies += tally[row]
        total += deviation[row]
        squares += deviation[row] ** 2
        low, high = tallies & (HIGH - 1), tallies >> 32
        enough = (min(low, high) >= rule.min_arm) & (low + high >= node.min_rows)
        if enough & ((squares - least_size) * count >= total * total):
            return count
    return len(entries)


@kernel(allocates=False)
def _scan_means(
    entries: np.ndarray, first: int, last: int, response: np.ndarray, inverses: np.ndarray
) -> tuple[float, int]:
    """(sum left)^2 / N_left + (sum right)^2 / N_right, where the two sums cancel."""
    best, lefts, total = np.int64(-1), 0, 0.0
    for i in range(first - 1):
        total += response[row_of(entries[i])]
    size = np.uint64(len(entries))
    for count in range(np.uint64(first), np.uint64(last + 1)):
        entry = entries[count - np.uint64(1)]
        total += response[row_of(entry)]
        score = total * total * (inverses[count] + inverses[size - count])
        key = _key(score, rank_of(entry) != rank_of(entries[count]))
        if key > best:
            best, lefts = key, int(np.int64(count))
    return _score(best), lefts


@kernel(allocates=False)
def _scan_penalised(
    entries: np.ndarray,
    first: int,
    last: int,
    response: np.ndarray,
    masses: np.ndarray,
    deviation: np.ndarray,
    node: Node,
    rule: Rule,
) -> tuple[float, int]:
    """The same with row weights, less penalty * (1 / left size + 1 / right size)."""
    best, lefts = -np.inf, 0
    total = mass = deviations = squares = 0.0
    for i in range(last):
        row, count = row_of(entries[i]), i + 1
        total += response[row]
        mass += masses[row]
        deviations += deviation[row]
        squares += deviation[row] ** 2
        score = total * total * node.mass / (mass * (node.mass - mass))
        if score <= best or count < first or rank_of(entries[i]) == rank_of(entries[count]):
            continue
        if rule.penalty > 0:
            left, right = float(count), float(len(entries) - count)
            if rule.stabilised:
                left = squares - deviations**2 / left
                right = node.squares - squares - (node.deviations - deviations) ** 2 / right
            score -= rule.penalty * (1 / left + 1 / right) if min(left, right) > 0 else np.inf
        if score > best and min(mass, node.mass - mass) > 1e-12 * node.mass:
            best, lefts = score, count
    return best, lefts


@kernel(allocates=False)
def _scan_effects(
    entries: np.ndarray,
    first: int,
    last: int,
    response: np.ndarray,
    masses: np.ndarray,
    w: np.ndarray,
    node: Node,
    inverses: np.ndarray,
) -> tuple[float, int]:
    """N_left effect_left^2 + N_right effect_right^2, each effect a difference in means."""
    best, lefts = np.int64(-1), 0
    total = treated_total = 0.0
    size = treated = np.int64(0)
    for i in range(last):
        row = row_of(entries[i])
        total += response[row]
        treated_total += response[row] * w[row]
        size += int(masses[row])
        treated += int(masses[row] * w[row])
        score = _effect_score(size, treated, total, treated_total, inverses) + _effect_score(
            int(node.mass) - size,
            int(node.treated) - treated,
            -total,
            node.treated_response - treated_total,
            inverses,
        )
        distinct = rank_of(entries[i]) != rank_of(entries[i + 1])
        key = _key(score, distinct & (i + 1 >= first) & (score >= 0))
        if key > best:
            best, lefts = key, i + 1
    return _score(best), lefts


@kernel(allocates=False)
def _effect_score(
    size: int, treated: int, total: float, treated_total: float, inverses: np.ndarray
) -> float:
    """NaN if an arm is empty."""
    treated_mean = treated_total * inverses[np.uint64(treated)]
    control_mean = (total - treated_total) * inverses[np.uint64(size - treated)]
    return size * (treated_mean - control_mean) ** 2


@kernel(allocates=False)
def _key(score: float, allowed: bool) -> np.int64:
    """Scores from 0 up are ordered as their bits are, and integers compare far sooner."""
    return np.float64(score).view(np.int64) | (np.int64(allowed) - 1)


@kernel(allocates=False)
def _score(key: int) -> float:
    return np.int64(key).view(np.float64) if key >= 0 else -np.inf
