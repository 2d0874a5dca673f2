"""The analyses of single papers, each with its command."""
