"""Pure functions from answers to statistics, and from statistics to scores."""
