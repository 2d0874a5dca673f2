"""Putting a control between the scenes and the context."""
