# Manski's worst-case bounds on the average effect
_target_: simstudy.estimators.bounds.Manski
outcome_range: [0, 1]  # the values that the outcome can take, known in advance
assumption: none  # or mtr, mts, mts_mtr
