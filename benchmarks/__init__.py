"""Benchmarks. `python -m benchmarks` runs them all; docs/reference/performance.md lists each."""
