"""Open questions about scenes, answered in a phrase or by a letter."""
