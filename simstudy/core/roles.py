"""Which column is the outcome, the treatment, and so on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from simstudy.core.errors import check_choice


@dataclass(frozen=True)
class Roles:
    """Column names by role. Covariates default to the columns that have no other role."""

    outcome: str = "Y"
    treatment: str = "A"
    covariates: Sequence[str] | None = None
    weights: str | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.covariates is not None:
            names = [self.covariates] if isinstance(self.covariates, str) else self.covariates
            object.__setattr__(self, "covariates", tuple(names))

    def covariates_among(self, columns: Iterable[str]) -> tuple[str, ...]:
        if self.covariates is not None:
            return tuple(self.covariates)
        taken = (self.outcome, self.treatment, self.weights, self.cluster)
        return tuple([name for name in columns if name not in taken])


_DEFAULT = Roles()


def as_roles(roles: Roles | Mapping[str, Any] | None) -> Roles:
    if roles is None:
        return _DEFAULT
    if isinstance(roles, Roles):
        return roles
    for role in roles:
        check_choice("role", role, [field.name for field in fields(Roles)])
    return Roles(**roles)
