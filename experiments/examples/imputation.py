"""A study of missing data: the outcome holds NaN."""

import numpy as np

from simstudy import Estimate, NotEstimable


def complete_cases(data, rng):
    return _mean(data["Y"][~np.isnan(data["Y"])])


def single_imputation(data, rng):
    """Fills in the fitted values, and then treats them as data."""
    x, y, seen, fit = _regression(data)
    return _mean(np.where(seen, y, x @ fit))


def multiple_imputation(data, rng, imputations=20):
    """Draws from the normal linear model's posterior, pooled by Rubin's rules."""
    x, y, seen, fit = _regression(data)
    residuals = (y - x @ fit)[seen]
    sigma = np.sqrt(residuals @ residuals / rng.chisquare(seen.sum() - 2, (imputations, 1)))
    root = np.linalg.cholesky(np.linalg.inv(x[seen].T @ x[seen]))
    coefficients = fit + sigma * rng.normal(size=(imputations, 2)) @ root.T
    completed = np.where(seen, y, rng.normal(coefficients @ x.T, sigma))

    means = completed.mean(axis=1)
    within = completed.var(axis=1, ddof=1).mean() / len(y)
    between = (1 + 1 / imputations) * means.var(ddof=1)
    df = (imputations - 1) * (1 + within / between) ** 2
    return Estimate("mean", means.mean(), se=np.sqrt(within + between), df=df)


def _mean(y):
    return Estimate("mean", y.mean(), se=y.std(ddof=1) / np.sqrt(len(y)), df=len(y) - 1)


def _regression(data):
    y = data["Y"]
    x, seen = np.column_stack([np.ones(len(y)), data["X"]]), ~np.isnan(y)
    if seen.sum() < 3:
        raise NotEstimable("fewer than 3 complete cases")
    return x, y, seen, np.linalg.lstsq(x[seen], y[seen])[0]
