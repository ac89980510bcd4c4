"""Whose culture a model speaks from, when it writes an interview."""
