"""One file with all that an auditor needs, and recomputing its cards."""
