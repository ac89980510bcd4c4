"""Finding, loading and calling models."""
