"""Thin commands over `simstudy.study`."""
