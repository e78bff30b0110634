# The unadjusted difference of the arms' mean outcomes
_target_: simstudy.estimators.difference.DifferenceInMeans
targets: [ate]  # any of ate, att, atc, ey1, ey0, log_rr, log_or
