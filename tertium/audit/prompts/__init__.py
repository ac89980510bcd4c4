"""Prompts with a name in them, asked with the names of several groups."""
