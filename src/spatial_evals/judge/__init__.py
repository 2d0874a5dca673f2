"""Asking a model to grade answers, or to read them out of replies."""
