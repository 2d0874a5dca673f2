"""Finding the item that a file's record is about: by its id, or else by its scene and text."""
