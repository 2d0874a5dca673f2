"""The best of several views, with its controls."""
