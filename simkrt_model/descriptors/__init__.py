"""Descriptors: what the trees compare."""
