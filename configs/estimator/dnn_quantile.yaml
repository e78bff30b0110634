# Partially linear quantile regression at points, by distributional nearest neighbours
_target_: simstudy.estimators.dnn.quantile.DNNQuantile
density: kernel
