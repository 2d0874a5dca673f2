"""Finding the item that each record answers."""
