# Manski's bounds from a discrete instrument, for any bounded outcome
_target_: simstudy.estimators.bounds.InstrumentBounds
instrument: Z
outcome_range: [0, 1]
