"""What a publication says about each model, and what changed since the last."""
