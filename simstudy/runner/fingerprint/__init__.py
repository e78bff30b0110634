"""Digests of everything that a stored row depends on."""
