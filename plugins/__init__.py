"""The built-in plugins: host adapters, contexts, scene sources, metrics and baselines."""
