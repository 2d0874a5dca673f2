"""Contexts: the forms in which a scene reaches the model."""
