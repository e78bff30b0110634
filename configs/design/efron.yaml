# Efron's biased coin
_target_: simstudy.designs.sequential.Efron
p: 0.6666666666666666  # the chance that the smaller arm gets the next unit
