# A fixed number treated, in random order
_target_: simstudy.designs.simple.Complete
share: 0.5
