# The outcome's mean at points, by distributional nearest neighbours with a jackknife SE
_target_: simstudy.estimators.dnn.mean.DNNMean
