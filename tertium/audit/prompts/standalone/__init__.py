"""Prompts and replies with no audit file."""
