# TMLE with the highly adaptive lasso for both the outcome and the propensity
_target_: simstudy.estimators.tmle.TMLE
outcome: {_target_: simstudy.learners.hal.HAL}
propensity: {_target_: simstudy.learners.hal.HAL}
by_arm: false
targets: [ate]
folds: 5  # with null, HAL's overfitted residuals make the interval a tenth too short
