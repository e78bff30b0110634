# The bootstrap around any estimator; here, TMLE
_target_: simstudy.estimators.bootstrap.Bootstrap
estimator: {_target_: simstudy.estimators.tmle.TMLE}
resamples: 200
interval: percentile  # or basic, normal
