"""The studies that stand beside the audit. `registry` lists them."""
