"""The words and the sections of the report on prompts."""
