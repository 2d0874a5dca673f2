"""Models that need no weights or keys."""
