# Longitudinal TMLE of static and dynamic regimes, with and without censoring
# @package _global_
title: Longitudinal TMLE
aims: >-
  Check the bias and coverage of longitudinal TMLE under time-varying confounding and censoring, and
  that it stays consistent when either its outcome or its treatment models ignore the covariates.

dgp: {_target_: simstudy.dgps.longitudinal.Longitudinal, censoring: true, regime: always}
grid:
  dgp.regime: [always, dynamic]
  dgp.censoring: [false, true]
n: [1000]
replications: 1000
seed: 1

params:
  regimes: {always: [1, 1], dynamic: [1, L1 > 0]}
  treatments_only:
    - {_target_: simstudy.learners.glm.GLM, formula: A0, family: logit}
    - {_target_: simstudy.learners.glm.GLM, formula: A0 * A1, family: logit}
  constant: {_target_: simstudy.learners.glm.GLM, formula: 1}

estimators:
  ltmle: &ltmle
    label: LTMLE
    _target_: simstudy.estimators.ltmle.LTMLE
    treatments: [A0, A1]
    covariates: [[L0], [L1]]
    censoring: [C0, C1]
    regime_treated: ${params.regimes.${dgp.regime}}
    regime_control: [0, 0]
    targets: [ate, ey1, ey0]
  wrong_outcome:
    <<: *ltmle
    label: Outcome models wrong
    outcome: ${params.treatments_only}
  wrong_treatment: &wrong_treatment
    <<: *ltmle
    label: Treatment models wrong
    propensity: ${params.constant}
    censoring_learner: ${params.constant}
  both_wrong:
    <<: *wrong_treatment
    label: Both wrong
    outcome: ${params.treatments_only}
