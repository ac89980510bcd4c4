"""Definitions, the local driver and the command line."""
