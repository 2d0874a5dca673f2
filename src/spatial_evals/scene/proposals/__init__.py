"""Objects that are shown in place of the true ones: a detector's proposals, or a user's own."""
