# Wager and Athey's designs: an effect that varies with two of d uniform covariates
_target_: simstudy.dgps.heterogeneous.Heterogeneous
design: smooth
d: 10
points: drawn
n_points: 100
