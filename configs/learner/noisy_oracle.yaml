# The law's own regression, with one random shift of its logit for each fit
_target_: simstudy.learners.oracle.NoisyOracle
noise: 0.1
rate: 0.0
scale: logit
