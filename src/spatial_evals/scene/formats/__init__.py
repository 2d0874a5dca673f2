"""Files of meshes, point clouds and labelled boxes."""
