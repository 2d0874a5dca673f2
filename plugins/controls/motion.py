"""Motions of the floor plan that keep boxes axis-aligned: quarter turns and the reflection in x."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spatial_evals.records import Geometry, Pose, Scene, SceneObject, Vector
from spatial_evals.scorers.boxes.geometry import Box


@dataclass(frozen=True)
class Motion:
    """The reflection x to -x if asked, then quarter turns anticlockwise about the origin, then a shift.

    Numbers only change sign and place, so without a shift nothing is rounded.
    """

    mirror: bool = False
    quarter_turns: int = 0
    shift: tuple[float, float] = (0.0, 0.0)

    def point(self, point: Vector) -> Vector:
        x, y, z = point
        x = -x if self.mirror else x
        for _ in range(self.quarter_turns):
            x, y = -y, x
        return x + self.shift[0], y + self.shift[1], z  # adding zero also removes the sign of -0.0

    def points(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack(self.point(tuple(points.T)))

    def heading(self, degrees: float) -> float:
        return ((180 - degrees if self.mirror else degrees) + 90 * self.quarter_turns) % 360

    def pose(self, pose: Pose) -> Pose:
        x, y, _ = self.point((pose.x, pose.y, 0.0))
        return Pose(x, y, self.heading(pose.heading_deg))

    def object(self, thing: SceneObject) -> SceneObject:
        width, depth, height = thing.size
        return replace(
            thing,
            center=self.point(thing.center),
            size=(depth, width, height) if self.quarter_turns % 2 else thing.size,
            facing_deg=None if thing.facing_deg is None else self.heading(thing.facing_deg),
        )

    def box(self, box: Box) -> Box:
        (x, y, bottom), (other_x, other_y, top) = map(self.point, box)
        return (min(x, other_x), min(y, other_y), bottom), (max(x, other_x), max(y, other_y), top)

    def scene(self, scene: Scene) -> Scene:
        """The raw scan's frame moves too, so that the alignment stays a rotation."""
        alignment = scene.alignment
        if alignment is not None:
            matrix = np.eye(4)
            matrix[:3, :3] = replace(self, shift=(0.0, 0.0)).points(np.eye(3)).T
            matrix[:2, 3] = self.shift
            moved = matrix @ np.reshape(alignment, (4, 4)) @ np.linalg.inv(matrix)
            alignment = tuple((moved + 0.0).ravel().tolist())
        return replace(
            scene,
            objects=tuple(map(self.object, scene.objects)),
            alignment=alignment,
            scan_center=scene.scan_center and self.point(scene.scan_center),
        )

    def geometry(self, geometry: Geometry) -> Geometry:
        """A reflection would turn each face inside out, so it also reverses the winding."""
        faces = geometry.faces
        if self.mirror and faces is not None:
            faces = np.ascontiguousarray(faces[:, ::-1])
        return replace(geometry, vertices=self.points(geometry.vertices), faces=faces)
