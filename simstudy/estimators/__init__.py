"""Estimators, one module or subpackage for each family."""
