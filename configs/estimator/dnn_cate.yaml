# The treatment effect at points, by distributional nearest neighbours on cross-fitted AIPW scores
_target_: simstudy.estimators.dnn.effect.DNNEffect
