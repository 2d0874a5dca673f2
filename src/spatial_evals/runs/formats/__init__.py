"""Prediction files and Python values, in the layouts that people and tools give them."""
