# Two treatments in time, with time-varying confounding and censoring
_target_: simstudy.dgps.longitudinal.Longitudinal
censoring: true
binary: false
regime: always  # whose mean is ey1; dynamic treats at first, and again only if L1 > 0
