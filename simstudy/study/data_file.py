"""A real data set as a sample: the roles of its columns, and the checks on their values."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from simstudy.core.columns import doubtful_labels, is_text, labels, numbers, refuse, respellings
from simstudy.core.errors import DataError, UsageError, check_choice, unknown
from simstudy.core.roles import Roles
from simstudy.core.sample import Sample

SINGLE = ("outcome", "treatment", "weights", "cluster")
LISTS = ("covariates", "incomplete")
_FEW_LEVELS = 10


@dataclass(frozen=True)
class RealData:
    """`names` maps each role to its columns, and `aliases` a column to the DGP's name for it."""

    columns: Mapping[str, np.ndarray]
    names: Mapping[str, tuple[str, ...]]
    aliases: Mapping[str, str]

    def sample(self, aliased: bool = False) -> Sample:
        """The data under the file's names, or with the DGP's for the roles that it has."""
        new = self.aliases if aliased else {}
        # A column that only shares a name with the DGP's must not pass for it.
        shadows = set(self.aliases.values()) - {n for found in self.names.values() for n in found}
        columns = {new.get(k, k): v for k, v in self.columns.items() if k not in shadows}
        unset = {role: f"(set columns.{role})" for role in ("outcome", "treatment")}
        given = {role: new.get(name, name) for role in SINGLE for name in self.names[role]}
        return Sample(columns, Roles(covariates=self.names["covariates"], **unset | given))

    def description(self) -> str:
        def shown(name: str) -> str:
            values = self.columns[name]
            return f"{name} ({len(set(values))} categories)" if is_text(values) else name

        roles = [f"{k}: {', '.join(map(shown, v))}" for k, v in self.names.items() if v]
        summary = "; ".join([f"{len(next(iter(self.columns.values())))} rows", *roles])
        texts = [name for own in self.names.values() for name in own if is_text(self.columns[name])]
        doubts = [line for name in texts for line in doubtful_labels(name, self.columns[name])]
        return ". ".join([summary, *doubts])


def real_data(table: pl.DataFrame, columns: Mapping[str, Any], example: Sample | None) -> RealData:
    """Roles come from `columns`, else from `example`, a sample of the study's DGP."""
    given = {role: _as_names(role, value) for role, value in columns.items()}
    table = table.rename(respellings(table.columns, [n for own in given.values() for n in own]))
    inherited = _roles_of(example)
    names = dict.fromkeys((*SINGLE, *LISTS), ()) | inherited | given
    if "covariates" not in given:
        taken = {name for role in SINGLE for name in given.get(role, ())}
        names["covariates"] = tuple(name for name in names["covariates"] if name not in taken)
    aliases = {
        new: old
        for role in SINGLE
        for new, old in zip(names[role], inherited.get(role, ()), strict=False)
        if new != old and all(old not in names[other] for other in (*SINGLE, "covariates"))
    }
    if "incomplete" not in given:
        renamed = {old: new for new, old in aliases.items()}
        names["incomplete"] = tuple(
            new for old in names["incomplete"] if (new := renamed.get(old, old)) in table.columns
        )
    _check_names(names, given, table.columns, has_dgp=example is not None)
    plain = table.with_columns(cs.boolean().cast(pl.Int64), cs.temporal().cast(pl.String))
    data = RealData({column.name: column.to_numpy() for column in plain}, names, aliases)
    _check_values(data, is_dose=example is not None and _has_dose(example))
    return data


def _as_names(role: str, value: Any) -> tuple[str, ...]:
    check_choice("key of `columns`", role, (*SINGLE, *LISTS))
    if value is None or value == "":
        return ()
    names = tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)
    if role in SINGLE and len(names) > 1:
        raise UsageError(f"columns.{role} is one column, not {len(names)}.")
    return names


def _roles_of(example: Sample | None) -> dict[str, tuple[str, ...]]:
    if example is None:
        return {}
    single = {role: (name,) for role in SINGLE if (name := getattr(example.roles, role)) in example}
    incomplete = tuple(name for name, values in example.items() if _is_missing(values).any())
    return single | {"covariates": example.covariates, "incomplete": incomplete}


def _has_dose(example: Sample) -> bool:
    name = example.roles.treatment
    return name in example and not np.isin(example[name], (0, 1)).all()


def _check_names(
    names: Mapping[str, tuple[str, ...]], given: Mapping[str, Any], valid: list[str], has_dgp: bool
) -> None:
    if not has_dgp:
        for role in ("outcome", "covariates") if names["treatment"] else ("outcome",):
            if role not in given:
                none = " ([] for none)" if role in LISTS else ""
                raise UsageError(f"Set columns.{role}{none}. The file has {', '.join(valid)}.")
    for role, found in names.items():
        for name in found:
            if name not in valid:
                origin = "" if role in given else " (not set, so taken from the DGP)"
                raise UsageError(f"In columns.{role}{origin}: {unknown('column', name, valid)}")
    uses = Counter(name for role in (*SINGLE, "covariates") for name in names[role])
    for name in (name for name, count in uses.items() if count > 1):
        roles = [role for role in (*SINGLE, "covariates") for n in names[role] if n == name]
        if roles != ["cluster", "covariates"]:
            raise UsageError(f"Column '{name}' is named twice, under {' and '.join(roles)}.")


def _check_values(data: RealData, is_dose: bool) -> None:
    for role in (*SINGLE, "covariates"):
        for name in data.names[role]:
            values = data.columns[name]
            missing = _is_missing(values)
            if missing.any() and name not in data.names["incomplete"]:
                raise DataError(
                    f"Column '{name}' has a missing value in row {missing.argmax() + 1}"
                    f" ({missing.sum()} in all). No row is dropped for you: remove or fill them,"
                    f" or set columns.incomplete={name} if the estimators handle them."
                )
            if missing.all():
                raise DataError(f"Column '{name}' is empty.")
            _check_column(name, np.where(missing, values[missing.argmin()], values), role, is_dose)


def _check_column(name: str, values: np.ndarray, role: str, is_dose: bool) -> None:
    must_be_binary = role == "treatment" and not is_dose
    if not is_text(values):
        checked = numbers(name, values)
        if must_be_binary:
            refuse(name, values, (checked != 0) & (checked != 1), "must be binary (0 or 1)")
        if role == "weights":
            refuse(name, values, checked < 0, "has a negative weight")
        return
    text = labels(name, values)
    if role == "cluster" or (role == "treatment" and is_dose):
        return
    digits = pl.Series(text).str.replace(",", ".", literal=True)
    is_word = digits.cast(pl.Float64, strict=False).is_null().to_numpy()
    if role != "covariates":
        wanted = "must be binary (0 or 1)" if must_be_binary else "must hold numbers"
        refuse(name, text, is_word if is_word.any() else ~is_word, wanted)
    levels = len(set(text))
    if levels > _FEW_LEVELS and is_word.mean() < 0.5:
        refuse(name, text, is_word, "holds mostly numbers, but also text")
    if levels > max(_FEW_LEVELS, len(text) / 2):
        raise DataError(
            f"Column '{name}' holds text such as '{text[0]}', so it would be {levels} categories"
            f" for {len(text)} rows. Leave it out of columns.covariates, or code it as numbers."
        )


def _is_missing(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "O":
        return np.array([value is None for value in values], dtype=bool)
    return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, dtype=bool)
