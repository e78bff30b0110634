# The highly adaptive lasso: step functions and their products, with a cross-validated penalty
_target_: simstudy.learners.hal.HAL
knots: [20, 5]  # for each feature alone, and in products of two; a third entry adds triples
penalty: null  # chosen by cross-validation
folds: 5
