"""Athey and Wager's (2019) analysis of the National Study of Learning Mindsets, on your file.

The defaults name the columns of the synthetic data that grf distributes
(experiments/acic18/synthetic_data.csv). Any clustered study with a binary treatment will do.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import stats

from simstudy import Estimate, NotEstimable, Roles, Sample, UsageError
from simstudy.core.plotting import save
from simstudy.core.tables import read_table
from simstudy.estimators.forest import CausalForest, plot_effects, plot_tree
from simstudy.estimators.forest.causal import CausalFit
from simstudy.learners.forest import RegressionForest
from simstudy.learners.forest.features import Coding
from simstudy.learners.forest.options import TUNABLE


@dataclass(frozen=True)
class Moderator:
    """Clusters above the median of a covariate against the rest, and its terciles."""

    contrast: Estimate
    terciles_p_value: float


def read(path: Path, roles: Roles, categorical: Sequence[str]) -> Sample:
    """The file with an indicator for every level of each category."""
    table = Sample(read_table(path), roles)
    kept = {name: table[name] for name in (roles.outcome, roles.treatment, roles.cluster)}
    as_text = {name: table.levels(name).astype(str)[table.codes(name)] for name in categorical}
    table = Sample({**table, **as_text}, roles)
    coding = Coding(table, table.covariates)
    return Sample(dict(zip(coding.names, coding.matrix(table).T, strict=True)) | kept, roles)


def fit_forests(data: Sample, trees: int, tune: bool, seed: int) -> tuple[CausalFit, CausalFit]:
    """A pilot forest, and the final one on the features that the pilot found important."""
    rng = np.random.default_rng(seed)
    x = {name: data[name] for name in data.covariates}
    centring = RegressionForest(trees, equalize_clusters=True)
    m, e = (
        centring.fit(x, response, cluster=data.clusters, rng=rng).predict()
        for response in (data.outcome, data.treatment)
    )
    forest = CausalForest(trees, equalize_clusters=True, outcome=m, propensity=e)
    pilot = forest.fit(data, rng=rng)
    importance = pilot.importance()
    mean = np.mean(list(importance.values()))
    selected = [name for name, value in importance.items() if value > mean]
    return pilot, replace(forest, covariates=selected, tune=tune).fit(data, rng=rng)


def high_against_low(fit: CausalFit) -> Estimate:
    """The effect in rows whose out-of-bag effect is above the median, less that in the rest."""
    high = fit.predict() > np.median(fit.predict())
    above, below = (fit.average_effect(subset=rows) for rows in (high, ~high))
    return Estimate("difference", above.estimate - below.estimate, np.hypot(above.se, below.se))


def moderator(fit: CausalFit, data: Sample, name: str) -> Moderator:
    """Welch's test and a one-way analysis of variance, of the clusters' mean scores."""
    sizes = np.bincount(data.clusters)
    scores = np.bincount(data.clusters, fit.scores()) / sizes
    # Centring within the cluster keeps a cluster-level covariate exact, and so its ties.
    first = data.numbers(name)[np.unique(data.clusters, return_index=True)[1]]
    values = first + np.bincount(data.clusters, data.numbers(name) - first[data.clusters]) / sizes
    high = values > np.median(values)
    if min(high.sum(), (~high).sum()) < 2:
        raise NotEstimable(f"fewer than two clusters lie on one side of the median of {name}")
    welch = stats.ttest_ind(scores[high], scores[~high], equal_var=False)
    gap = scores[high].mean() - scores[~high].mean()
    tercile = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
    anova = stats.f_oneway(*(scores[tercile == third] for third in np.unique(tercile)))
    contrast = Estimate(name, gap, gap / welch.statistic, welch.df, p_value=welch.pvalue)
    return Moderator(contrast, anova.pvalue)


def worded(result: Estimate) -> str:
    lower, upper = result.interval()
    return f"{result.estimate:.3f} (SE {result.se:.4f}; 95% interval {lower:.3f} to {upper:.3f})"


def report(fit: CausalFit, data: Sample, moderators: Sequence[str]) -> None:
    print(f"{data.n_rows:,} rows in {data.clusters.max() + 1} clusters, each of equal weight")
    print(f"Features kept, of {len(data.covariates)}: {', '.join(fit.coding.names)}")
    used = {name: getattr(fit.options, name) for name in TUNABLE}
    print("Options:", ", ".join(f"{k}={v:.3g}" for k, v in used.items() if v is not None))
    print(f"\nAverage effect: {worded(fit.average_effect())}")
    print(f"High against low predicted effect: {worded(high_against_low(fit))}")
    test = fit.calibration()
    for label, value, se, p in zip(test.labels, test.estimate, test.se, test.p_value, strict=True):
        print(f"Calibration, {label}: {value:.3f} (SE {se:.3f}; one-sided p = {p:.2g})")
    for name in moderators:
        found = moderator(fit, data, name)
        result = found.contrast
        print(f"\nClusters with {name} above its median against the rest: {worded(result)}")
        print(f"  Welch's t = {result.estimate / result.se:.2f}, p = {result.p_value:.2g}")
        print(f"  Analysis of variance over terciles: p = {found.terciles_p_value:.2g}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="a CSV or Parquet file; columns with no role are covariates")
    add("--outcome", default="Y", help="column")
    add("--treatment", default="Z", help="column of 0 and 1")
    add("--cluster", default="schoolid", help="column")
    add("--categorical", nargs="*", default=["C1", "XC"], help="numbers that stand for categories")
    add("--moderators", nargs="*", default=["X1", "X2"], help="covariates to test across clusters")
    add("--trees", type=int, default=2000, help="in each forest")
    add("--no-tuning", action="store_true", help="keep the final forest's defaults")
    add("--seed", type=int, default=1, help="of all forests")
    add("--out", type=Path, default=Path("results/mindsets"), help="folder for the figures")
    given = parser.parse_args(arguments)
    try:
        roles = Roles(given.outcome, given.treatment, cluster=given.cluster)
        data = read(given.data, roles, given.categorical)
        for name in given.moderators:
            data.numbers(name)
        _, fit = fit_forests(data, given.trees, not given.no_tuning, given.seed)
        report(fit, data, given.moderators)
        policy = fit.policy_tree(cost=fit.average_effect().estimate)
        print(f"\nWhom to treat, if a treatment cost as much as its average effect:\n{policy}")
        figures = {"tree": plot_tree(fit), "policy": plot_tree(policy)}
        for number, name in enumerate(given.moderators, 1):
            figures[f"moderator_{number}"] = plot_effects(fit, name)
        for stem, figure in figures.items():
            save(figure, given.out / stem)
        print(f"\nFigures are in {given.out}")
    except (UsageError, NotEstimable, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
