"""Scores for answers that are boxes or object ids."""
