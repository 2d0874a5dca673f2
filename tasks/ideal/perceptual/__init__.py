"""The perceptual protocol: rendering predictions, and having a judge rank them."""
