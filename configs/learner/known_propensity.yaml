# The design's own probability of treatment: a number, or the column that holds it
_target_: simstudy.learners.supplied.KnownPropensity
value: 0.5
