"""Treatment assignment in trials."""
