"""Plots of a study's rows. Each returns a matplotlib figure.

All take `target`, `estimators` and `where` to choose what is shown, and the options of `analyse`.
"""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "distributions": "density p_values qq",
        "factorial": "heat nested_loop",
        "functions": "along",
        "intervals": "estimate_vs_se zip_plot",
        "lollipops": "lollipop se_spread",
        "trends": "against error_split root_n_bias",
    },
)
