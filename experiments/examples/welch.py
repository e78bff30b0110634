"""A study of tests: the estimator gives a p-value and nothing else."""

from scipy import stats

from simstudy import Estimate


def t_test(data, rng, equal_variances):
    y, treated = data["Y"], data["A"] == 1
    test = stats.ttest_ind(y[treated], y[~treated], equal_var=equal_variances)
    return Estimate("ate", p_value=test.pvalue)
