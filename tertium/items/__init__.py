"""Benchmark items: their shape, and the layouts that they arrive in."""
