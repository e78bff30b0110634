# A generalised linear model: logistic for a binary response, else least squares
_target_: simstudy.learners.glm.GLM
formula: null  # a right-hand side such as A * (W + I(W^2)); null for main terms
family: auto  # or linear, logit, probit, poisson, and the binomial links identity and log
separation: fail  # or limit: keep the fit that the likelihood tends to, with a warning
