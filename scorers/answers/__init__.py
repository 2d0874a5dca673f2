"""Reading the answer out of a reply."""
