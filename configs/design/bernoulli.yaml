# An independent coin for each unit
_target_: simstudy.designs.simple.Bernoulli
share: 0.5
