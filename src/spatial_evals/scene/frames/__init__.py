"""A scan's own photographs: reading them, choosing among them, and marking objects on them."""
