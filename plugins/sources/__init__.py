"""Scene sources: readers that turn files or seeds into scenes."""
