"""The figures and numbers of Benkeser and Chambaz, *A Ride in Targeted Learning Territory*."""
