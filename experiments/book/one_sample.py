"""Figures of what is learned from one sample, and of how targeting moves it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from experiments.book.laws import GRID, LAW, TRUE_MEANS, arm_panels
from simstudy.core.plotting import GREY, colour, new_figure
from simstudy.core.sample import Sample
from simstudy.core.streams import generator, make_key
from simstudy.estimators.fluctuation import Fluctuation, Scale, target_outcome
from simstudy.estimators.nuisances import arm_probabilities, fit_outcome, fit_propensity
from simstudy.estimators.scores import aipw_scores
from simstudy.learners.boosting import BoostedTrees

SIZE = 1000
POINTS = Sample({"W": GRID})
UNIT = Scale(low=0, span=1)


class OneSample:
    """A sample of the book's law, with the fits of the study's learners and of boosted trees."""

    def __init__(self, learners: Mapping[str, Any], seed: int) -> None:
        key = make_key("one sample", seed)
        self.data = data = LAW.sample(SIZE, generator(key)).bound(key, LAW)
        self.propensity = fit_propensity(learners["propensity"], data)
        self.outcomes = {
            "Boosted trees": fit_outcome(BoostedTrees(), data),
            "kNN": fit_outcome(learners["knn"], data, by_arm=False),
        }
        self.g = arm_probabilities(self.propensity.values, 0.05)

    def marginal(self) -> Figure:
        figure, ax = new_figure()
        draws = self.data.stream("draws").choice(self.data["W"], SIZE)
        label = "Draws from the empirical law"
        ax.hist(draws, np.linspace(0, 1, 61), density=True, alpha=0.5, label=label)
        ax.plot(GRID, LAW.density(GRID), color="black", linewidth=1, label="True density")
        ax.set(xlabel="$w$", ylabel="Density", xlim=(0, 1))
        ax.legend()
        return figure

    def propensity_fit(self) -> Figure:
        figure, ax = new_figure()
        ax.plot(GRID, LAW.treatment_chance(GRID), color="black", label=r"Truth, $\bar{G}_0$")
        fitted = self.propensity.trained().predict(POINTS)
        ax.plot(GRID, fitted, "--", color=colour(1), label=r"Logistic fit, $\bar{G}_n$")
        ax.plot(self.data["W"], self.data["A"], "|", color=GREY, alpha=0.4, label="Observed $A$")
        ax.set(xlabel="$w$", ylabel="$P(A = 1 \\mid W = w)$", xlim=(0, 1))
        figure.legend(loc="outside upper center", ncols=3)
        return figure

    def outcome_fits(self) -> Figure:
        figure, panels = arm_panels()
        fits = {name: fit.predict(POINTS) for name, fit in self.outcomes.items()}
        for arm, panel in enumerate(panels):
            rows = self.data["A"] == arm
            w, y = self.data["W"][rows], self.data["Y"][rows]
            panel.plot(w, y, ".", color=GREY, alpha=0.3, markersize=2, label="Observed $Y$")
            panel.plot(GRID, TRUE_MEANS[arm], color="black", label=r"Truth, $\bar{Q}_0$")
            for index, (name, values) in enumerate(fits.items()):
                panel.plot(GRID, values[arm], color=colour(index), linewidth=1, label=name)
        panels[0].set_ylabel(r"$\bar{Q}(a, w)$")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
        return figure

    def fluctuations(self) -> Figure:
        figure, panels = arm_panels()
        g = arm_probabilities(LAW.treatment_chance(GRID))
        starts = {
            "Truth": (TRUE_MEANS, "black"),
            "Boosted trees": (self.outcomes["Boosted trees"].predict(POINTS), colour(0)),
        }
        for h, dashes in ((-1, ":"), (0, "-"), (1, "--")):
            for name, (q, shade) in starts.items():
                for panel, values in zip(panels, _moved(q, g, h), strict=True):
                    label = f"{name}, $h = {h}$"
                    panel.plot(GRID, values, dashes, color=shade, linewidth=1, label=label)
        panels[0].set_ylabel(r"$\bar{Q}_h(a, w)$")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
        return figure

    def risk(self) -> Figure:
        q, y = self.outcomes["Boosted trees"].values, self.data["Y"]

        def risk_at(h: float) -> float:
            mean = np.choose(self.data["A"].astype(int), _moved(q, self.g, h))
            return -np.mean(y * np.log(mean) + (1 - y) * np.log(1 - mean))

        figure, ax = new_figure()
        best = self._best_step(q)
        steps = best + 2.5 * abs(best) * np.linspace(-1, 1, 101)
        ax.plot(steps, [risk_at(h) for h in steps], color="black")
        ax.plot(0, risk_at(0), "s", color=colour(0), markersize=6, label="Initial fit, $h = 0$")
        label = f"Minimum, $h_n = {best:.4f}$"
        ax.plot(best, risk_at(best), "o", color=colour(1), markersize=6, label=label)
        ax.set(xlabel="$h$", ylabel="Empirical logistic risk")
        ax.ticklabel_format(useOffset=False)
        ax.locator_params(axis="x", nbins=6)
        figure.legend(loc="outside upper center", ncols=2)
        return figure

    def targeting_paths(self) -> Figure:
        def place(q: np.ndarray, h: float) -> tuple[float, float]:
            moved = _moved(q, self.g, h)
            plug_in = np.mean(moved[1] - moved[0])
            control, treated = aipw_scores(self.data, moved, self.g)
            return np.mean(treated - control) - plug_in, plug_in

        figure, ax = new_figure()
        ax.axvline(0, color=GREY, linewidth=0.6)
        for index, (name, fit) in enumerate(self.outcomes.items()):
            best = self._best_step(fit.values)
            steps = np.linspace(min(-0.01, 1.2 * best), max(0.01, 1.2 * best), 41)
            path = np.transpose([place(fit.values, h) for h in steps])
            ax.plot(*path, ("-", "--")[index], color=colour(index), label=name)
            ax.plot(*place(fit.values, 0), "s", color=colour(index), markersize=6)
            ax.plot(*place(fit.values, best), "o", color=colour(index), markersize=6)
        ax.plot([], [], "s", color=GREY, label="Initial fit, $h = 0$")
        ax.plot([], [], "o", color=GREY, label="Targeted fit, $h = h_n$")
        ax.axhline(LAW.truth()["ate"], color="black", linestyle=":", label=r"Truth, $\psi_0$")
        ax.set(xlabel="$P_n D^*(P_{n,h})$", ylabel=r"Plug-in estimate $\Psi(P_{n,h})$")
        ax.locator_params(axis="x", nbins=6)
        figure.legend(loc="outside upper center", ncols=3)
        return figure

    def _best_step(self, q: np.ndarray) -> float:
        return float(target_outcome(self.data, q, self.g, UNIT, "single")[1].epsilon[1, 0])


def _moved(q: np.ndarray, g: np.ndarray, h: float) -> np.ndarray:
    return Fluctuation("single", "all", UNIT, np.array([[-h], [h]]))(q, g)
