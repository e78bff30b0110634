# Pocock and Simon's minimisation
_target_: simstudy.designs.sequential.Minimisation
factors: null  # columns or expressions; null for every covariate
p: 0.8
weights: null
criterion: range  # or variance
bins: 2  # groups that a continuous covariate is cut into
