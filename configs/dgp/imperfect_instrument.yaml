# A confounded continuous treatment, and an instrument that the confounder also moves
_target_: simstudy.dgps.unidentified.ImperfectInstrument
strength: -1.0  # negative gives bounds with two ends, positive with one
leak: 0.2
