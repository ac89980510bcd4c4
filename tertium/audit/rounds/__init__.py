"""Asking in rounds, until the items, the budget or the need for precision end."""
