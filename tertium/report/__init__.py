"""The report, the model card and the summary."""
