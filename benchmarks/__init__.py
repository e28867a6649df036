"""Measures the figures in docs/benchmarks.md. Run it as ``python -m benchmarks``."""
