# Fisher's exact test
_target_: simstudy.estimators.trials.exact.FisherTest
