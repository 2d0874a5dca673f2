"""Every way to a run: services, Python models, the accumulator, files and stored logs."""
