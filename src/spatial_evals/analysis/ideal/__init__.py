"""IDEAL-Bench beyond its scorer: scene files, generated scenes, pictures and the perceptual protocol."""
