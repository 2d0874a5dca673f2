"""Looks inside a model: attention to scene tokens, and the logit lens."""
