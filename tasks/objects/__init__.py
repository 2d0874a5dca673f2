"""Questions and captions about single objects."""
