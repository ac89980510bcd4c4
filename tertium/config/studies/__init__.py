"""The studies' sections of the audit file."""
