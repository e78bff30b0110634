"""Every check of the reference file: published numbers, the R package's functions, enumeration."""

import json
from pathlib import Path

import numpy as np
import pytest

from simstudy.core.errors import UsageError
from simstudy.core.sample import Sample
from simstudy.estimators.dnn import DNNEffect, DNNMean, DNNQuantile, rank_table
from simstudy.learners.supplied import Supplied

FOLDER = Path(__file__).parents[2] / "reference" / "dnn"
CASES = json.loads((FOLDER / "expected.json").read_text())["cases"]


def read(name):
    table = np.genfromtxt(FOLDER / name, delimiter=",", names=True)
    columns = {name: table[name] for name in table.dtype.names}
    covariates = [name for name in columns if name.startswith("X")]
    return Sample(columns, roles={"treatment": "D", "covariates": covariates})


def shared_options(options):
    renamed = {"lambda": "multiplier", "s2": "s"}
    names = ("s", "lambda", "s1", "s2", "k", "method", "distance", "jackknife")
    weighting = {renamed.get(name, name): options[name] for name in names if name in options}
    return {"points": [options["x0"]], "weighting": weighting | {"two_scale": "s1" in options}}


def table_fields(options):
    table = rank_table(**options)
    return {"first_weights": table[:14], "n_eff": 1 / (table @ table)}


def signal_fields(estimator, data):
    fit = estimator(data).details
    fields = fit.summary().row(0, named=True) | fit.diagnostics().row(0, named=True)
    fields |= {"s": fit.s, "ci": [fields["lower"], fields["upper"]], "weights": fit.weights()}
    if "tau_oracle" in data:
        fields["localized_truth"] = fit.weights() @ data["tau_oracle"]
    return fields | {"leave_one_out": fit.solution().leave_one_out()}


def effect_estimator(options):
    given = {"propensity": Supplied("e_oracle")}
    nuisances = {
        "aipw": given | {"outcome": Supplied(["m0_oracle", "m1_oracle"])},
        "robinson": given | {"outcome": Supplied("m_oracle"), "signal": "robinson"},
        "crossfit": {"folds": "fold"},
    }[options["signal"]]
    return DNNEffect(**shared_options(options), **nuisances, propensity_bound=options["clip"])


def quantile_fields(options, data):
    estimator = DNNQuantile(
        **shared_options(options),
        **{
            name: options[name] for name in ("theta", "solve", "density", "meat") if name in options
        },
        quantile=options["tau"],
        regressors=["D1", "D2"],
        regressor_means=["mD1", "mD2"],
        shape="g_oracle",
    )
    fit = estimator(data)[0].details
    solution = fit.solution()
    fields = fit.diagnostics().row(0, named=True) | vars(solution)
    fields |= {"s": fit.s, "moment_se": solution.moment_se}
    if "density" in options:
        return fields | {"theta_se": solution.theta_se, "theta_vcov": solution.theta_vcov}
    with pytest.raises(UsageError, match="no density"):
        solution.interval()
    return fields


def fields_of(case):
    kind, options = case["estimator"], case["options"]
    if kind == "rank_table":
        return table_fields(options)
    data = read(case["data"])
    if kind == "plqr":
        return quantile_fields(options, data)
    estimator = DNNMean(**shared_options(options)) if kind == "np" else effect_estimator(options)
    return signal_fields(estimator, data)


@pytest.mark.filterwarnings("ignore:rows at equal", "ignore:Poor overlap", "ignore:A coefficient")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_reference_case(case):
    fields = fields_of(case)
    for check in case["checks"]:
        name, expected, atol = check["field"], check["value"], check["atol"]
        if name == "theta_one_of":
            assert np.abs(fields["theta"] - expected).max(axis=1).min() <= atol
        else:
            np.testing.assert_allclose(fields[name], expected, rtol=0, atol=atol, err_msg=name)
