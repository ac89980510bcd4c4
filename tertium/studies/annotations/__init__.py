"""Bias in the labels themselves: from the instructions, the annotators, and their context and culture."""
