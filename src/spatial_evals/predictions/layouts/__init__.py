"""The shapes in which tools and services save records, made into flat rows."""
