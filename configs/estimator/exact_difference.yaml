# The unadjusted risk difference with an exact unconditional interval
_target_: simstudy.estimators.trials.exact.ExactDifference
