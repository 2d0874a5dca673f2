"""Benchmarks whose questions are generated, and whose answers follow from the geometry."""
