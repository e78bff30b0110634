# A trial with a strongly prognostic covariate, where the odds ratio does not collapse
_target_: simstudy.dgps.trial.Trial
tau: 1.0
intercept: -1.0
slopes: [1.5, 0.0]
x1: normal
family: logit
design: complete
