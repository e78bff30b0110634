# For each built-in estimator, a setting in which theory says that its interval covers.
# An estimator's options are given as overrides. Replications default to 5000.
confounded:
  title: Confounding, with right GLMs
  dgp: overlap
  n: 2000
  estimators: [gcomp, ipw, aipw, dml, tmle, cv_tmle]
  options: {targets: [ate, att]}
binary:
  title: The same, with a binary outcome
  dgp: overlap
  dgp.outcome: binary
  n: 2000
  estimators: [gcomp, ipw, aipw, dml, tmle, cv_tmle]
  options: {targets: [log_rr, log_or]}
adaptive:
  title: The same, with selection and resampling
  dgp: overlap
  n: 1000
  estimators: [ctmle, ctmle_preordered, hal_tmle, bootstrap]
gaussian:
  title: Gaussian covariates; in the bootstrap
  dgp: overlap
  n: 500
  estimators: {gaussian_gcomp: bootstrap}
  estimators.gaussian_gcomp.estimator: gaussian_gcomp
clustered:
  title: A trial in 100 clusters
  dgp: {_target_: experiments.validation.ClusterTrial}
  n: 100
  estimators: [difference, lin, aipw, tmle]
longitudinal:
  title: Two treatments, with censoring
  dgp: longitudinal
  n: 2000
  estimators: [ltmle]
trial:
  title: A trial, with risks linear in the covariates
  dgp: trial
  n: 400
  estimators: [difference, lin, risk_difference, standardisation]
small_trial:
  title: The same, small
  dgp: trial
  n: 60
  estimators: [exact_difference]
boundary:
  title: A trial with risks near zero
  dgp: trial_boundary
  n: 100
  estimators: [risk_difference]
log_link:
  title: A trial with a log link
  dgp: trial
  dgp.family: log
  dgp.intercept: -1.2
  n: 400
  estimators: [risk_ratio, modified_poisson]
logit_link:
  title: A trial with a logit link
  dgp: trial_logistic
  n: 400
  estimators: [odds_ratio]
probit_link:
  title: A trial with a probit link
  dgp: trial
  dgp.family: probit
  n: 400
  estimators: [probit]
counts:
  title: A trial of counts
  dgp: trial
  dgp.family: poisson
  n: 400
  estimators: [poisson]
minimisation:
  title: A constant effect, under minimisation
  dgp: trial
  dgp.family: linear
  dgp.design: minimisation
  n: 100
  estimators: [randomisation_test]
no_effect:
  title: No effect; the share not rejected
  dgp: trial
  dgp.tau: 0
  n: 400
  estimators: [fisher]
two_means:
  title: Two true means; the share not rejected
  dgp: trial
  n: 400
  estimators: [joint_test]
  options: {estimator.targets: [ey1, ey0], null_values: {ey1: 0.55, ey0: 0.4}}
encouragement:
  title: An effect inside its bounds
  dgp: encouragement
  n: 1000
  estimators: [manski, instrument_bounds, balke_pearl]
attrition:
  title: An effect at an end of its bounds
  dgp: attrition
  n: 2000
  estimators: [lee]
imperfect_instrument:
  title: An imperfect instrument
  dgp: imperfect_instrument
  n: 1000
  estimators: [nevo_rosen]
local_mean:
  title: A linear mean, at a point
  dgp: local_mean
  dgp.design: linear
  n: 20000
  estimators: [dnn_mean]
local_effect:
  title: A linear effect, at a point
  dgp: local_effect
  dgp.design: dgp1_linear
  n: 20000
  estimators: [dnn_cate]
local_quantile:
  title: A median regression, at a point
  dgp: local_quantile
  dgp.errors: normal
  n: 20000
  estimators: [dnn_quantile]
forest_average:
  title: Confounding and a varying effect; 500 trees
  dgp: heterogeneous
  dgp.design: both
  dgp.d: 2
  n: 800
  estimators: [causal_forest]
  options: {targets: [ate], trees: 500}
schools:
  title: 60 schools; 100 trees
  dgp: schools
  n: 3000
  estimators: [causal_forest]
  options: {targets: [ate, att], trees: 100}
forest_points:
  title: Confounding and no effect, at 100 points
  dgp: heterogeneous
  dgp.design: confounded
  dgp.d: 2
  n: 800
  replications: 600
  estimators: [causal_forest, propensity_forest]
  estimators.causal_forest.targets: [cate]
smooth_points:
  title: A smooth effect, at 100 points
  dgp: heterogeneous
  dgp.d: 2
  n: 2000
  replications: 400
  estimators: [causal_forest, double_sample_forest, knn_effect]
  estimators.causal_forest.targets: [cate]
