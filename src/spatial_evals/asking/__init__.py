"""Asking a model: what a run needs beforehand, and running it."""
