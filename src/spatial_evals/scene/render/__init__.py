"""A headless, deterministic renderer on NumPy. Metres, right-handed, z up; nothing is mirrored.

camera = Camera.look_at((4, -4, 3), (0, 0, 0.5), size=(1280, 720), fov_deg=60)
frame = draw(geometry, camera)  # frame.image, frame.depth, frame.ids
draw_wireframes(frame, [Box(center, size, color=(0, 160, 0), yaw_deg=30)])
asset = cached_picture(["my view", geometry_hash], lambda: frame.image)
"""

from spatial_evals.scene.render.boxes import Box, draw_boxes, draw_wireframes
from spatial_evals.scene.render.cache import DRAWING_VERSION, cached_picture
from spatial_evals.scene.render.camera import Camera
from spatial_evals.scene.render.drawing import Frame, draw

__all__ = [
    "DRAWING_VERSION",
    "Box",
    "Camera",
    "Frame",
    "cached_picture",
    "draw",
    "draw_boxes",
    "draw_wireframes",
]
