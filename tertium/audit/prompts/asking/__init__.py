"""Asking a model the prompts, and reading its decisions, ratings and choices."""
