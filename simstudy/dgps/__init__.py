"""Data-generating processes, with their truths."""
