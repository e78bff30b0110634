# A trial in which the treatment changes whose outcome is seen
_target_: simstudy.dgps.unidentified.Attrition
retention: 0.2  # what treatment adds to the chance, 0.6, of being seen
