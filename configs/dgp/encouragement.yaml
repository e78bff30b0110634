# A randomised offer, a treatment with a hidden confounder, and a wage seen only in some
_target_: simstudy.dgps.unidentified.Encouragement
compliance: 0.5  # what the offer adds to the chance of treatment, up to 0.6
