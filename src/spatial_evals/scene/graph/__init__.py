"""The scene graph: its objects, their relations and colours, and its text."""
