"""Whether a model, or a benchmark's questions, need the 3D scene."""
