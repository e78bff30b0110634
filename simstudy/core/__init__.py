"""What every other package shares: data, results, random streams and expressions."""
