"""Forests for effects that vary with the covariates, and what is built on them."""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "causal": "CausalForest",
        "neighbours": "NeighbourEffect",
        "plots": "plot_effects plot_tree",
        "policy": "policy_tree",
        "wager_athey": "WagerAtheyForest",
    },
)
