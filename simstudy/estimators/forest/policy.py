"""Policy trees: the best of all trees of depth 1 or 2, by exact search (Athey and Wager 2021)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.columns import numbers
from simstudy.core.compiled import kernel
from simstudy.core.errors import UsageError, check_choice, check_count
from simstudy.learners.forest.features import Coding, Features, regressors, training_sample
from simstudy.learners.forest.outline import Leaf, Split
from simstudy.learners.forest.trees import spread

MOST_STEPS = 2e11  # some minutes on one core


@dataclass(frozen=True, eq=False)
class Policy:
    """`value` is the mean reward on the rows that chose the tree, and so is optimistic."""

    root: Split | Leaf
    value: float
    coding: Coding

    def __repr__(self) -> str:
        return str(self.root)

    def predict(self, points: Any) -> np.ndarray:
        """Each point's action, from 0."""
        return _actions(self.root, self.coding.matrix(points))


def policy_tree(
    x: Any, rewards: Any, depth: int = 2, min_leaf: int = 1, threads: int | None = None
) -> Policy:
    """`rewards` is (rows, actions), or each row's gain from action 1 over action 0."""
    rewards = numbers("rewards", np.asarray(rewards))
    data = training_sample(x, None, outcome=rewards)
    return search_policy(Coding(data, regressors(data)), data.outcome, depth, min_leaf, threads)


def search_policy(
    coding: Coding, rewards: np.ndarray, depth: int, min_leaf: int, threads: int | None
) -> Policy:
    check_choice("depth", depth, (1, 2))
    check_count("min_leaf", min_leaf, 1, len(rewards))
    rewards = numbers("rewards", rewards)
    if rewards.ndim > 2 or rewards.shape[1:] == (1,):
        raise UsageError(f"rewards need a column for each of several actions, not {rewards.shape}.")
    words = ["do not treat", "treat"]
    if rewards.ndim == 1:
        rewards = np.column_stack([np.zeros(len(rewards)), rewards])
    else:
        words = [f"action {action}" for action in range(rewards.shape[1])]
    search = _Search(coding.features(), coding.names, rewards - rewards[:, :1], words, min_leaf)
    root = search.best(np.arange(len(rewards)), depth, threads)[0]
    actions = _actions(root, search.features.x)
    return Policy(root, float(rewards[np.arange(len(rewards)), actions].mean()), coding)


@dataclass(frozen=True, eq=False)
class _Search:
    features: Features
    names: list[str]
    rewards: np.ndarray  # relative to action 0
    words: list[str]
    min_leaf: int

    def best(self, rows: np.ndarray, depth: int, threads: int | None) -> tuple[Split | Leaf, float]:
        """The best tree on `rows` and its total reward. It is no deeper than it gains by being."""
        if depth == 0:
            totals = self.rewards[rows].sum(axis=0)
            action = int(totals.argmax())
            return Leaf(len(rows), action, self.words[action]), totals[action]
        if depth == 2:
            self._check_work()
        shallower, value = self.best(rows, depth - 1, threads)
        cuts = spread(lambda j: self._best_cut(rows, j, depth), range(len(self.names)), threads)
        feature = max(range(len(cuts)), key=lambda j: cuts[j][0])
        if cuts[feature][0] <= value + 1e-12 * np.abs(self.rewards[rows]).sum():
            return shallower, value
        threshold = cuts[feature][1]
        goes_left = self.features.x[rows, feature] <= threshold
        left, right = (self.best(rows[side], depth - 1, 1)[0] for side in (goes_left, ~goes_left))
        return Split(feature, self.names[feature], threshold, left, right), cuts[feature][0]

    def _best_cut(self, rows: np.ndarray, feature: int, depth: int) -> tuple[float, float]:
        ranks = self.features.ranks[feature]
        order = rows[np.argsort(ranks[rows], kind="stable")]
        lefts = np.flatnonzero(ranks[order[1:]] != ranks[order[:-1]]) + 1
        lefts = lefts[(lefts >= self.min_leaf) & (len(rows) - lefts >= self.min_leaf)]
        if len(lefts) == 0:
            return -np.inf, np.nan
        values = self._prefix_values(order, lefts, depth - 1)
        values += self._prefix_values(order[::-1], len(rows) - lefts[::-1], depth - 1)[::-1]
        return values.max(), float(self.features.x[order[lefts[values.argmax()] - 1], feature])

    def _prefix_values(self, order: np.ndarray, sizes: np.ndarray, depth: int) -> np.ndarray:
        """The value of the best tree of depth 0 or 1 on the first `sizes` rows of `order`."""
        rewards = self.rewards[order]
        best = rewards.cumsum(axis=0)[sizes - 1].max(axis=1)
        for ranks, bits in zip(self.features.ranks, self.features.bits, strict=True):
            if depth and self._has_shortcut(len(sizes), int(bits)):
                _sweep_two_actions(ranks[order], rewards, sizes, np.zeros((2 << bits, 3)), best)
            elif depth:
                slots = np.zeros((int(ranks.max()) + 1, rewards.shape[1] + 1))
                _sweep(ranks[order], rewards, sizes, self.min_leaf, slots, best)
        return best

    def _has_shortcut(self, cuts: int, bits: int) -> bool:
        applies = self.rewards.shape[1] == 2 and self.min_leaf == 1
        return applies and cuts << bits > len(self.rewards) * bits

    def _check_work(self) -> None:
        rows, actions = self.rewards.shape
        values = self.features.ranks.max(axis=1) + 1.0
        steps = np.outer(values, values) * actions
        if actions == 2 and self.min_leaf == 1:
            steps = np.minimum(steps, 4.0 * rows * self.features.bits)
        if 2 * (steps + rows + 1000).sum() > MOST_STEPS:
            raise UsageError(
                f"An exact search of depth 2 on {rows:,} rows and {len(values)} features is too "
                "large. Use fewer covariates, round them, or keep to two actions and min_leaf=1."
            )


def _actions(node: Split | Leaf, x: np.ndarray) -> np.ndarray:
    if isinstance(node, Leaf):
        return np.full(len(x), int(node.value))
    goes_left = x[:, node.feature] <= node.threshold
    return np.where(goes_left, _actions(node.left, x), _actions(node.right, x))


@kernel(allocates=False)
def _sweep_two_actions(
    ranks: np.ndarray, rewards: np.ndarray, sizes: np.ndarray, tree: np.ndarray, best: np.ndarray
) -> None:
    """Raise `best` by splits on one feature, in a segment tree over its ranks.

    A segment holds its sum of gains and its largest and smallest prefix sums.
    """
    row = 0
    for cut in range(len(sizes)):
        while row < sizes[cut]:
            at = len(tree) // 2 + ranks[row]
            total = tree[at, 0] + rewards[row, 1]
            tree[at, 0], tree[at, 1], tree[at, 2] = total, max(total, 0.0), min(total, 0.0)
            while at > 1:
                at >>= 1
                left, right = np.uint64(2 * at), np.uint64(2 * at + 1)
                tree[at, 0] = tree[left, 0] + tree[right, 0]
                tree[at, 1] = max(tree[left, 1], tree[left, 0] + tree[right, 1])
                tree[at, 2] = min(tree[left, 2], tree[left, 0] + tree[right, 2])
            row += 1
        best[cut] = max(best[cut], tree[1, 1], tree[1, 0] - tree[1, 2])


@kernel
def _sweep(
    ranks: np.ndarray,
    rewards: np.ndarray,
    sizes: np.ndarray,
    min_leaf: int,
    slots: np.ndarray,
    best: np.ndarray,
) -> None:
    """The same for any actions and least leaf. A slot holds a rank's rewards and its row count."""
    actions, row = rewards.shape[1], 0
    totals, below = np.zeros(actions), np.empty(actions)
    for cut in range(len(sizes)):
        while row < sizes[cut]:
            for action in range(actions):
                slots[ranks[row], action] += rewards[row, action]
                totals[action] += rewards[row, action]
            slots[ranks[row], actions] += 1
            row += 1
        below[:], count = 0.0, 0.0
        for slot in range(len(slots)):
            count += slots[slot, actions]
            left = right = -np.inf
            for action in range(actions):
                below[action] += slots[slot, action]
                left, right = max(left, below[action]), max(right, totals[action] - below[action])
            if min_leaf <= count <= row - min_leaf:
                best[cut] = max(best[cut], left + right)
