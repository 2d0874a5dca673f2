"""One module per benchmark: load its items, word its prompt, choose its scorers."""
