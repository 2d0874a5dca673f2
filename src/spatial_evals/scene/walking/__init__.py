"""A viewer who moves about in a scene: the free space, the camera, and the scripted tour."""
