# The law's own propensity or outcome regression
_target_: simstudy.learners.oracle.Oracle
