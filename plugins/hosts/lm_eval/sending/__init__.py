"""Sending requests through lm-eval's back ends."""
