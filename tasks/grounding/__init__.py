"""Finding objects: by description, or all of them."""
