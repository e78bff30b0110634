"""The book's figures in order, each with its caption."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from experiments.book import laws
from experiments.book.one_sample import OneSample
from experiments.book.replications import Replications


class Entry(NamedTuple):
    number: str
    draw: Callable[[], Figure]
    caption: str

    @property
    def stem(self) -> str:
        return "figure_" + self.number.replace(".", "_")


def entries(sample: OneSample, rows: Replications) -> list[Entry]:
    return [
        Entry(
            "1.1", laws.outcome_regression, "Each arm's true mean outcome, and their difference."
        ),
        Entry("2.1", laws.causal_graph, "The causal graph. Dashed nodes are potential outcomes."),
        Entry("3.1", laws.family, "The average effect along the family of laws, and its tangent."),
        Entry("3.2", laws.influence_curve, "The efficient influence curve at the true law."),
        Entry(
            "6.1",
            partial(rows.densities, "a", "b"),
            "Standardised errors at n = 1000, with a thick line at each mean. The difference in "
            "means is confounded; weighting by the true propensity is not.",
        ),
        Entry("7.1", sample.marginal, "1000 draws from one sample's empirical law of W."),
        Entry("7.2", sample.propensity_fit, "The propensity and its well-specified fit."),
        Entry("7.3", sample.outcome_fits, "The outcome regression and two data-adaptive fits."),
        Entry(
            "8.1",
            partial(rows.densities, "a", "b", "c"),
            "As Figure 6.1, with a fitted propensity too. Its standard error is too large.",
        ),
        Entry(
            "8.2",
            partial(rows.quantiles, "a", "b", "c"),
            "The same errors against normal quantiles, with a 95% pointwise band.",
        ),
        Entry(
            "8.3",
            partial(rows.densities, "a", "b", "c", empirical="c"),
            "As Figure 8.1, with (c) divided by its standard deviation across replications.",
        ),
        Entry(
            "8.4",
            partial(rows.both_scales, "d", "e"),
            "G-computation is biased, and its standard error is far too small. The axes differ.",
        ),
        Entry(
            "8.5",
            partial(rows.root_n_bias, "d", "e"),
            "Root-n errors of G-computation. Means are joined; bars span two Monte Carlo standard "
            "errors on each side.",
        ),
        Entry(
            "9.1",
            partial(rows.both_scales, "d_one_step", "e_one_step"),
            "As Figure 8.4, after the one-step correction.",
        ),
        Entry("10.1", sample.fluctuations, "Logistic fluctuations, along the true propensity."),
        Entry("10.2", sample.risk, "The empirical risk along the fluctuation of the trees' fit."),
        Entry(
            "10.3",
            sample.targeting_paths,
            "Along each fluctuation, the plug-in estimate against the mean of the influence curve. "
            "Targeting stops where that mean is zero.",
        ),
        Entry(
            "10.4",
            partial(rows.both_scales, "d_targeted", "e_targeted"),
            "As Figure 8.4, after targeting.",
        ),
    ]
