# G-computation over a Gaussian law fitted to the covariates; no standard error
_target_: simstudy.estimators.gaussian_gcomp.GaussianGComputation
outcome: {_target_: simstudy.learners.glm.GLM}
support: null  # [low, high] restricts every covariate
