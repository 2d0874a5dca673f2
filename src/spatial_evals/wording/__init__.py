"""The user's own wording of any benchmark's prompts."""
