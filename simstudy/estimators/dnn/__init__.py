"""Conditional Z-estimation with distributional nearest neighbours (DNN)."""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "effect": "DNNEffect",
        "mean": "DNNMean",
        "metrics": "smoothing_error",
        "plots": "plot_curve plot_weights",
        "quantile": "DNNQuantile",
        "ranks": "rank_table",
        "weighting": "Weighting",
    },
)
