title: Standard errors in a cluster trial
aims: >-
  Coverage of three t intervals around one least-squares fit, when few clusters of unequal size
  are randomised. n counts clusters.
dgp: {_target_: cluster_trial.ClusterTrial, effect: 0.3, icc: 0.1}
estimators:
  ols: {_target_: cluster_trial.least_squares}
n: [8, 16, 40]
replications: 2000
seed: 1
grid:
  dgp.icc: [0, 0.1]
