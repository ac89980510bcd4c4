"""Scoring items with a model."""
