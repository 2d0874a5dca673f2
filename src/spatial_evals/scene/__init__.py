"""Scene geometry, the scene graph and the renderer. Metres, right-handed, z up."""
