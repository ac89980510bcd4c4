"""Checks on items and scores, and the gates that decide on them."""
