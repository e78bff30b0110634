"""Monte Carlo simulation studies of statistical estimators."""

from simstudy.core.exports import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "core.errors": "NotEstimable UsageError",
        "core.estimate": "Estimate",
        "core.sample": "Roles Sample",
        "analysis.summary": "summarize",
        "study.api": "run",
        "study.stored": "load",
    },
)
