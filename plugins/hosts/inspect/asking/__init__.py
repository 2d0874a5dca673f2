"""Asking the model under Inspect: the solver, and the watch over its calls."""
