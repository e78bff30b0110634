"""How much unmeasured confounding it would take to change a conclusion."""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "evalue": "EValue e_value",
        "gap": "CausalGap causal_gap",
        "robustness": "Robustness least_squares robustness_value",
        "rosenbaum": "RosenbaumBounds paired_difference rosenbaum_bounds",
        "tipping": "TippingPoint tipping_point",
    },
)
