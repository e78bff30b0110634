# Nevo and Rosen's bounds on a slope, from an instrument that is itself somewhat endogenous
_target_: simstudy.estimators.bounds.NevoRosen
instrument: Z
direction: positive  # the sign of the treatment's and the instrument's correlation with the error
