"""What plugins build on: base classes, hook specifications and plugin loading."""
