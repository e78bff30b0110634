"""Regressions that serve as nuisances, and the folds that cross-fit them."""
