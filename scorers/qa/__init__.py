"""Scores for answers that are phrases, letters or numbers."""
