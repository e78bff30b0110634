"""The influence curve of a chain of fluctuations, with the noise of every fit in it.

The efficient curve at a small propensity model leaves out the noise of the outcome regression,
which such a model does not cancel. Here the estimate is differentiated backwards through the chain.
"""

import numpy as np

from simstudy.core.links import expit
from simstudy.estimators.collaborative.search import SIGNS, Candidate, Model, Search
from simstudy.estimators.fluctuation import Scale
from simstudy.estimators.nuisances import OutcomeRegression
from simstudy.estimators.targets import arm_indicators


def sandwich_influence(
    chosen: Candidate, search: Search, outcome: OutcomeRegression, scale: Scale
) -> np.ndarray:
    """On the unit scale, taking the order of the covariates and the chosen step as given."""
    weights = outcome.data.weights
    arms = arm_indicators(outcome.data) * weights
    means = chosen.means
    curve = weights * (means[1] - means[0] - chosen.estimate)
    by_logits = weights * SIGNS * means * (1 - means)
    link: Candidate | None = chosen
    while link is not None:
        model, means = link.model, link.means
        pull = arms * model.clever * means * (1 - means)
        by_score = np.vdot(by_logits, model.clever) / np.vdot(pull, model.clever)
        curve += by_score * weights * model.observed * link.residuals
        by_logits = by_logits - by_score * pull
        by_clever = link.epsilon * by_logits + by_score * arms * link.residuals
        curve += _through_propensity(model, by_clever, search, weights)
        link = link.base
    initial = expit(search.logits)
    unit = scale.unit(outcome.values)
    free = (unit > scale.bound) & (unit < 1 - scale.bound)
    by_values = np.divide(by_logits, initial * (1 - initial), where=free, out=np.zeros(free.shape))
    return curve + outcome.influence(by_values / scale.span)


def _through_propensity(
    model: Model, by_clever: np.ndarray, search: Search, weights: np.ndarray
) -> np.ndarray:
    g, columns = model.propensity, search.rows.columns.take(model.members, 0)
    free = np.abs(g - 0.5) < 0.5 - search.bound
    by_index = free * (by_clever * model.clever * (g, g - 1)).sum(axis=0)
    root = model.solution.root
    return (root @ (columns @ by_index)) @ root @ columns * weights * (search.rows.treatment - g)
