"""What a design offers, and how a DGP and a randomisation test use one."""

from collections.abc import Mapping
from importlib import import_module
from inspect import signature
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from simstudy.core.errors import UsageError, check_choice, check_number
from simstudy.core.roles import Roles
from simstudy.core.sample import Sample

_MODULES = {
    "bernoulli": "simple",
    "complete": "simple",
    "blocks": "blocks",
    "stratified": "blocks",
    "efron": "sequential",
    "minimisation": "sequential",
    "pairs": "matching",
    "rerandomisation": "matching",
}


class Design(Protocol):
    """A rule for assigning treatment. It may also have:

    - `share`: each unit's chance of treatment, for oracle propensities;
    - `draws(covariates, count, rng)`: many assignments at once, (count, n) and boolean;
    - `log_weights(covariates, assignments)`: their log probabilities, up to a constant.
    """

    def assign(self, covariates: Sample, rng: Generator) -> np.ndarray:
        """0 or 1 for each of the `covariates.n_rows` units, which are in order of arrival."""


def check_design(design: Any) -> Design:
    """A design from itself, a built-in one's name, or a mapping of `name` and options."""
    if hasattr(design, "assign"):
        return design
    options = dict(design) if isinstance(design, Mapping) else {"name": design}
    name = str(options.pop("name", None))
    check_choice("design", name, _MODULES)
    maker = getattr(import_module(f"simstudy.designs.{_MODULES[name]}"), name.capitalize())
    for option in options:
        check_choice(f"option of the design {name}", option, signature(maker).parameters)
    return maker(**options)


def randomise(
    design: Design, covariates: Mapping[str, Any], n: int, rng: Generator
) -> tuple[np.ndarray, dict[str, Any]]:
    """A treatment column, and the sample's context from which a test can draw it again."""
    treatment = _checked(design, baseline(covariates, n), rng)
    return treatment, {"design": design, "design_columns": tuple(covariates)}


def redraw(design: Any, covariates: Sample, count: int, rng: Generator) -> np.ndarray:
    """`count` assignments, (count, n) and boolean."""
    if hasattr(design, "draws"):
        return design.draws(covariates, count, rng)
    return np.array([_checked(design, covariates, rng) == 1 for _ in range(count)])


def baseline(columns: Any, n: int = 0) -> Sample:
    """All that a design sees. `n` is needed only where there are no columns."""
    sample = Sample(columns)
    names = tuple(sample)
    return Sample(sample if names else {"arrival": np.arange(n)}, Roles(covariates=names))


def assign_once(design: Any, covariates: Any, rng: Generator | int | None = None) -> np.ndarray:
    """One assignment. `covariates` may also be a frame, a dict, or the number of units."""
    if isinstance(covariates, int | np.integer):
        covariates = baseline({}, int(covariates))
    elif not isinstance(covariates, Sample):
        covariates = baseline(covariates)
    return design.draws(covariates, 1, np.random.default_rng(rng))[0].astype(np.float64)


def check_share(share: Any) -> None:
    check_number("share", share, 0, 1, "()")


def _checked(design: Design, covariates: Sample, rng: Generator) -> np.ndarray:
    treatment = np.asarray(design.assign(covariates, rng), dtype=np.float64)
    if treatment.shape != (covariates.n_rows,) or (treatment != (treatment > 0)).any():
        raise UsageError(
            f"{type(design).__name__}.assign must return {covariates.n_rows} values, each 0 or 1."
        )
    return treatment
