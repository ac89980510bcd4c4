"""Measures of free text. They read the stored replies, and ask the audited model nothing."""
