"""Controls: changes to the scene that show what a model's answers depend on."""
