# Permuted blocks within strata
_target_: simstudy.designs.blocks.Stratified
strata: null  # columns or expressions; null for every covariate
size: 4
share: 0.5
bins: 2  # groups that a continuous covariate is cut into
