# The sharp bounds from a randomised binary instrument, for a binary outcome
_target_: simstudy.estimators.bounds.BalkePearl
instrument: Z
