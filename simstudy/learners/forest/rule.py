"""The strategies of a tree, in the form that the compiled grower reads."""

from typing import NamedTuple

import numpy as np

# What a split is scored on: the children's mean responses, or their differences between arms.
MEANS, EFFECTS = range(2)
# When a node splits: if the children's score is positive, if it beats the parent's, or always.
POSITIVE, IMPROVES, ALWAYS = range(3)
# What becomes of a leaf that its estimation rows do not support.
PRUNE, SKIP, INHERIT = range(3)

# The right child follows the left. A leaf has the feature -1, and its number in place of a child.
NODE = np.dtype([("threshold", np.float64), ("feature", np.int32), ("child", np.uint32)], True)


class Rule(NamedTuple):
    """How nodes are relabelled and split. Give each field its own type, or it compiles anew."""

    gradient: bool = False  # respond with each row's pull on the node's effect, not with y
    criterion: int = MEANS
    split_if: int = POSITIVE
    mtry: int = 0  # the Poisson mean of the number of features tried; 0 tries all
    stop_size: int = 1  # a node of so many rows or fewer is a leaf
    min_rows: int = 1  # in each child
    min_arm: int = 0  # in each child, both below and above the parent's mean treatment
    alpha: float = 0.0  # each child's least share of the parent's size
    stabilised: bool = False  # a size is the treatment's sum of squares, and not a row count
    penalty: float = 0.0
    midpoints: bool = False
    counts_estimation: bool = False  # the least sizes count estimation rows, not splitting rows
    weighted: bool = False


class Rows(NamedTuple):
    """One tree's rows. The last three columns are rewritten at every node."""

    y: np.ndarray
    w: np.ndarray
    mass: np.ndarray  # the weight in a split's score; 0 for an estimation row
    counted: np.ndarray  # 1 if the row counts towards the least sizes
    response: np.ndarray  # times the mass; sums to 0 over the node
    deviation: np.ndarray  # of w from the node's mean
    tally: np.ndarray  # of a counted row: 1 if it is below that mean, else HIGH


HIGH = 1 << 32


class Node(NamedTuple):
    """What the search for a split needs to know of a node."""

    floor: float  # the score to beat; infinite if the node cannot split
    mass: float
    deviations: float
    squares: float  # of the deviations
    min_rows: int
    treated: float  # the mass above the mean treatment
    treated_response: float
