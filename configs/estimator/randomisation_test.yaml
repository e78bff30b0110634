# A test of no effect that draws treatment again from the trial's design
_target_: simstudy.estimators.trials.randomisation.RandomisationTest
design: null  # null for the design that drew the sample
formula: 1  # the covariates to adjust for; null for all, 1 for none
draws: 999  # or all
