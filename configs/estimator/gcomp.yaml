# G-computation: the plug-in of an outcome regression, with a sandwich standard error
_target_: simstudy.estimators.gcomp.GComputation
outcome: {_target_: simstudy.learners.glm.GLM}
targets: [ate]  # any of ate, att, atc, ey1, ey0, log_rr, log_or
by_arm: null  # one fit for each arm, unless the formula names the treatment
se: auto  # naive ignores the fitting, and is far too small
