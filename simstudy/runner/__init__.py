"""From a plan to stored rows. Knows no estimator, law or causal notion."""
