# A confounder, an instrument and a risk factor, under good or poor overlap
_target_: simstudy.dgps.overlap.Overlap
overlap: good  # or poor, or a number that scales the propensity's index (poor is 1)
outcome: continuous  # or binary
