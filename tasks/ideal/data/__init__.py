"""Scenes in the IDEAL-Scenes format, published or generated."""
