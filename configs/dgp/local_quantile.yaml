# A partially linear quantile model, with its coefficients at points as targets
_target_: simstudy.dgps.dnn.LocalQuantile
design: linear
