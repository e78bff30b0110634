"""Performance measures and their Monte Carlo standard errors."""
