"""What a node's rows respond with, when the grower looks for a split."""

import math

import numpy as np

from simstudy.core.compiled import kernel
from simstudy.learners.forest.ordering import row_of
from simstudy.learners.forest.rule import ALWAYS, EFFECTS, HIGH, IMPROVES, Node, Rows, Rule


@kernel(allocates=False)
def relabel(members: np.ndarray, rows: Rows, rule: Rule) -> Node:
    """Write the members' responses, deviations and tallies, and describe their node.

    Responses are centred, so that no digits are lost to an outcome's level. The parent's own
    score, which centring removes from every split's, is taken off the floor in its place.
    """
    y, w, masses, counted, response, deviation, tally = rows
    origin = y[row_of(members[0])]  # makes a constant outcome centre to exactly zero
    mass = y_mean = w_mean = 0.0
    for i in range(len(members)):
        row = row_of(members[i])
        mass += masses[row]
        y_mean += masses[row] * (y[row] - origin)
        w_mean += masses[row] * w[row]
    y_mean, w_mean = y_mean / mass, w_mean / mass

    deviations = squares = spread = product = y_squares = 0.0
    tallies = 0
    for i in range(len(members)):
        row = row_of(members[i])
        dy, dw = y[row] - origin - y_mean, w[row] - w_mean
        response[row], deviation[row] = masses[row] * dy, dw
        tally[row] = counted[row] * (1 if dw < 0 else HIGH)
        tallies += tally[row]
        deviations += dw
        squares += dw * dw
        spread += masses[row] * dw * dw
        product += masses[row] * dw * dy
        y_squares += masses[row] * dy * dy
    slope = product / spread
    if rule.gradient:
        for i in range(len(members)):
            row = row_of(members[i])
            response[row] = deviation[row] * (response[row] - masses[row] * slope * deviation[row])

    if rule.split_if == ALWAYS:
        floor = -np.inf
    elif rule.split_if == IMPROVES:
        floor = 1e-12 * y_squares + (mass * slope**2 if rule.criterion == EFFECTS else 0.0)
    else:
        floor = 0.0 if rule.gradient else -mass * (origin + y_mean) ** 2

    low, high = tallies % HIGH, tallies // HIGH
    share = 0 if rule.stabilised else math.ceil(rule.alpha * (low + high))
    min_rows = max(rule.min_rows, share)
    too_few = min(low, high) < 2 * rule.min_arm or low + high < 2 * min_rows
    one_arm = (rule.gradient or rule.min_arm > 0) and spread < 1e-10
    if too_few or one_arm or mass == 0:
        floor = np.inf
    # For a treatment of 0 or 1, the product above is the sum of the treated rows' responses.
    return Node(floor, mass, deviations, squares, min_rows, round(mass * w_mean) * 1.0, product)
