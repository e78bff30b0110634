# A smooth mean of normal covariates, with its values at points as targets
_target_: simstudy.dgps.dnn.LocalMean
design: sinusoidal
