# Lin's regression adjustment for randomised trials
_target_: simstudy.estimators.lin.Lin
se: hc2  # or hc0, hc3
superpopulation: true  # false for the effect in the sample at hand
