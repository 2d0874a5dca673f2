"""The spatial-evals command."""
