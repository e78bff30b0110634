"""Every measure: its name, what it needs of a cell, and how it is computed."""

from collections.abc import Callable
from dataclasses import dataclass

from simstudy.analysis.block import Block
from simstudy.analysis.measures import accuracy, shares, spread
from simstudy.analysis.measures.averages import Measured, interquartile_range, mean, quantile

Formula = Callable[[Block], Measured]


@dataclass(frozen=True)
class Measure:
    """`needs` are traits of a cell; `formula` is None for those computed across cells."""

    title: str
    needs: str
    formula: Formula | None


def _mean(term: str) -> Formula:
    return lambda block: mean(block[term])


def _quantile(term: str, probability: float) -> Formula:
    return lambda block: quantile(block.sorted(term), probability)


def _extreme_se(position: int) -> Formula:
    return lambda block: (block.sorted("se")[:, position], None)


def _rate(term: str) -> Formula:
    return lambda block: shares.rate(block, term)


def _limit(term: str, side: int) -> Formula:
    return lambda block: shares.limit(block, term, side)


def _iqr(block: Block) -> Measured:
    return interquartile_range(block.sorted("error" if block.has("truth") else "estimate"))


def _coverage_p_value(block: Block) -> Measured:
    return shares.p_value(block, "covered", block.cells.level)


def _counting_failures(as_covered: bool) -> Formula:
    return lambda block: shares.coverage_counting_failures(block, as_covered)


_ERROR, _SE, _COVER, _TEST = "estimate truth", "estimate se", "interval truth", "interval|p_value"

CATALOGUE = {
    "n_attempted": Measure("Replications", "", None),
    "n_valid": Measure("Valid", "", None),
    "n_failed": Measure("Failed", "", None),
    "n_without_se": Measure("Valid, with no SE", "", None),
    "failure_rate": Measure("Failure rate", "", None),
    "mean_truth": Measure("Truth", "truth", accuracy.mean_truth),
    "mean_estimate": Measure("Mean estimate", "estimate", _mean("estimate")),
    "median_estimate": Measure("Median estimate", "estimate", _quantile("estimate", 0.5)),
    "bias": Measure("Bias", _ERROR, accuracy.bias),
    "bias_sharpened": Measure(
        "Sharpened bias", f"{_ERROR} true_influence_mean", accuracy.bias_sharpened
    ),
    "relative_bias": Measure("Relative bias", _ERROR, accuracy.relative_bias),
    "root_n_bias": Measure("Root-n bias", f"{_ERROR} n", accuracy.root_n_bias),
    "median_error": Measure("Median error", _ERROR, accuracy.median_error),
    "mean_z": Measure("Mean z", f"{_ERROR} se", accuracy.mean_z),
    "mse": Measure("MSE", _ERROR, accuracy.mse),
    "rmse": Measure("RMSE", _ERROR, accuracy.rmse),
    "empirical_se": Measure("Empirical SE", "estimate", spread.empirical_se),
    "iqr": Measure("Interquartile range", "estimate", _iqr),
    "kurtosis": Measure("Kurtosis", "estimate", spread.kurtosis),
    "relative_precision_pct": Measure("Precision gain, %", "estimate", None),
    "efficiency_bound": Measure(
        "Efficiency bound", "true_influence_square", accuracy.efficiency_bound
    ),
    "relative_variance": Measure(
        "Variance / bound", "estimate n true_influence_square", spread.relative_variance
    ),
    "model_se": Measure("Model SE", "se", spread.model_se),
    "se_ratio": Measure("SE ratio", _SE, spread.se_ratio),
    "model_se_error_pct": Measure("Error in model SE, %", _SE, spread.model_se_error_pct),
    "mean_variance": Measure("Mean variance", "se", _mean("variance")),
    "median_variance": Measure("Median variance", "se", _quantile("variance", 0.5)),
    "mean_se": Measure("Mean SE", "se", _mean("se")),
    "min_se": Measure("Least SE", "se", _extreme_se(0)),
    "q1_se": Measure("Lower quartile of SE", "se", _quantile("se", 0.25)),
    "median_se": Measure("Median SE", "se", _quantile("se", 0.5)),
    "q3_se": Measure("Upper quartile of SE", "se", _quantile("se", 0.75)),
    "max_se": Measure("Greatest SE", "se", _extreme_se(-1)),
    "coverage": Measure("Coverage", _COVER, _rate("covered")),
    "coverage_lower": Measure("Coverage, lower limit", _COVER, _limit("covered", 0)),
    "coverage_upper": Measure("Coverage, upper limit", _COVER, _limit("covered", 1)),
    "coverage_p_value": Measure("Coverage p-value", _COVER, _coverage_p_value),
    "coverage_p_holm": Measure("Coverage p-value, Holm", _COVER, None),
    "undercoverage_p_value": Measure("Undercoverage p-value", _COVER, shares.undercoverage_p_value),
    "coverage_worst_case": Measure("Coverage if failures miss", _COVER, _counting_failures(False)),
    "coverage_best_case": Measure("Coverage if failures cover", _COVER, _counting_failures(True)),
    "bias_eliminated_coverage": Measure(
        "Bias-eliminated coverage", f"{_COVER} estimate", _rate("covered_without_bias")
    ),
    "simultaneous_coverage": Measure("Simultaneous coverage", _COVER, _rate("all_covered")),
    "width": Measure("Interval width", "interval", _mean("width")),
    "median_width": Measure("Median width", "interval", _quantile("width", 0.5)),
    "mean_lower": Measure("Mean lower limit", "interval", _mean("lower")),
    "mean_upper": Measure("Mean upper limit", "interval", _mean("upper")),
    "rejection_rate": Measure("Rejection rate", _TEST, _rate("rejected")),
    "rejection_rate_lower": Measure("Rejection rate, lower limit", _TEST, _limit("rejected", 0)),
    "rejection_rate_upper": Measure("Rejection rate, upper limit", _TEST, _limit("rejected", 1)),
    "size_p_value": Measure("Size p-value", _TEST, shares.size_p_value),
    "size_p_holm": Measure("Size p-value, Holm", _TEST, None),
}

MEASURES = tuple(CATALOGUE)
COUNTS = ("n_attempted", "n_valid", "n_failed")
HOLM = {"coverage_p_holm": "coverage_p_value", "size_p_holm": "size_p_value"}
P_VALUES = (*HOLM, *HOLM.values(), "undercoverage_p_value")
LIMITS = ("coverage_lower", "coverage_upper", "rejection_rate_lower", "rejection_rate_upper")
OF_STANDARD_ERRORS = tuple(name for name, own in CATALOGUE.items() if "se" in own.needs.split())
WITHOUT_MCSE = (*COUNTS, "n_without_se", *P_VALUES, *LIMITS, "min_se", "max_se")
SHARES = (
    *("failure_rate", "rejection_rate", "coverage", "coverage_worst_case", "coverage_best_case"),
    *("bias_eliminated_coverage", "simultaneous_coverage", *LIMITS),
)
# Left out of a cell, and not shown as null, where they do not apply.
OPTIONAL = (*HOLM, "size_p_value", "bias_sharpened", "efficiency_bound", "relative_variance")

_MAIN = (*COUNTS, "failure_rate", "mean_truth", "mean_estimate", "bias", "rmse", "empirical_se")
FOR_MANY_POINTS = (*_MAIN, "n_without_se", "model_se", "coverage", "width")
FOR_GROUPS = (
    *FOR_MANY_POINTS,
    *("root_n_bias", "mean_z", "mse", "se_ratio", "model_se_error_pct", "mean_variance", "mean_se"),
    *("coverage_lower", "coverage_upper", "coverage_p_value", "coverage_p_holm"),
    *("bias_eliminated_coverage", "simultaneous_coverage", "rejection_rate"),
    *("rejection_rate_lower", "rejection_rate_upper"),
)


def title(measure: str) -> str:
    return CATALOGUE[measure].title if measure in CATALOGUE else measure


def ideal(measure: str, level: float) -> float | None:
    """The value that a flawless estimator would show, if there is one."""
    if "coverage" in measure and measure in SHARES:
        return level
    if measure in ("se_ratio", "relative_variance"):
        return 1.0
    zero = (
        "median_error",
        "mean_z",
        "failure_rate",
        "model_se_error_pct",
        "relative_precision_pct",
    )
    if measure in zero or (measure in CATALOGUE and "bias" in measure):
        return 0.0
    return None


def name_of_extra(column: str) -> str:
    """The measure that averages a metric or an extra."""
    return f"extra_{column}" if column in CATALOGUE else column
