"""Metrics that can be added to any benchmark."""
