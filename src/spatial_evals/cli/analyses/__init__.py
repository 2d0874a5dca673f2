"""Commands that analyse results or models."""
