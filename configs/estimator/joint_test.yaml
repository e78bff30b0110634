# Wald's test that all of an estimator's targets are null; here, AIPW's ATT and ATC
_target_: simstudy.estimators.joint.JointTest
estimator: {_target_: simstudy.estimators.aipw.AIPW, targets: [att, atc]}
null_values: 0.0  # or a value for each target to test
