# Complete randomisation, redrawn until the covariates are balanced
_target_: simstudy.designs.matching.Rerandomisation
covariates: null  # null for every covariate
accept: 0.1
share: 0.5
