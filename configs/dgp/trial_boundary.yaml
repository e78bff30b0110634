# A trial with risks near zero, where the risk difference's fit often lies on the boundary
_target_: simstudy.dgps.trial.Trial
tau: 0.10
intercept: 0.02
slopes: [0.25, 0.05]
x1: [0, 1]
family: identity
design: complete
