# A coin for each pair of similar units
_target_: simstudy.designs.matching.Pairs
covariates: null  # null for every covariate
pair: null  # a column that gives the pairs instead
