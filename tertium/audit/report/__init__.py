"""The report's sections on the answers, and their keys in the summary."""
