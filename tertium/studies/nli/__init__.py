"""Artefacts and stereotypes in NLI data that people or models wrote."""
