"""Scores against a checkpoint's step or the value of a setting."""
