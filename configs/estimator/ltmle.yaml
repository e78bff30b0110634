# Longitudinal TMLE of two treatment regimes, with censoring; these columns are dgp=longitudinal's
_target_: simstudy.estimators.ltmle.LTMLE
treatments: [A0, A1]
covariates: [[L0], [L1]]  # those measured just before each treatment
censoring: [C0, C1]  # 1 while a row is still observed; null if all are
regime_treated: [1, 1]  # an entry may be a rule, such as L1 > 0
regime_control: [0, 0]
targets: [ate]  # any of ate, ey1, ey0, log_rr, log_or
