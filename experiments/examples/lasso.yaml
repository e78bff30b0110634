title: The lasso as p grows with n
aims: >-
  Shrinkage of the first coefficient, prediction error and false selections, with and without a
  least-squares refit. The design is fixed, and has twice as many columns as rows.
dgp: {_target_: lasso.SparseRegression, columns_per_row: 2, signals: 5}
estimators:
  lasso: {_target_: lasso.lasso, refit: false}
  refitted: {_target_: lasso.lasso, refit: true}
metrics:
  prediction_error: {_target_: lasso.prediction_error}
  false_selections: {_target_: lasso.false_selections}
n: [50, 100, 200]
replications: 500
seed: 1
