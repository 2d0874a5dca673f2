"""IDEAL-Bench: the benchmark, its data, its perceptual protocol and its commands."""
