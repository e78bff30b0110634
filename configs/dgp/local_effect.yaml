# A confounded treatment whose effect varies, with the effects at points as targets
_target_: simstudy.dgps.dnn.LocalEffect
design: hetero
