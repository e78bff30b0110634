# A two-arm trial with two covariates and any assignment design
_target_: simstudy.dgps.trial.Trial
tau: 0.15  # the treatment's coefficient
intercept: 0.35
slopes: [0.15, 0.10]
x1: [-1, 1]  # the limits of a uniform law, or normal
family: identity  # or log, logit, probit, poisson, linear
design: complete  # or bernoulli, blocks, stratified, efron, minimisation, pairs, rerandomisation
