# Lee's trimming bounds for a trial in which some outcomes are not seen
_target_: simstudy.estimators.bounds.Lee
selection: null  # the column that is 1 where the outcome is seen; null for where it is not missing
