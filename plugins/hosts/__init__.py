"""Thin adapters between an evaluation and lm-eval or Inspect."""
