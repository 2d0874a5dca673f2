"""Asking a model to grade answers."""
