"""Analyses of randomised trials with binary or count outcomes."""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "regression": "TrialRegression",
        "marginal": "Standardisation",
        "randomisation": "RandomisationTest",
        "exact": "ExactDifference FisherTest",
    },
)
