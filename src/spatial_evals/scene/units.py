"""A user's scenes in metres, with z up. Another unit or axis is noticed, but never guessed."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from spatial_evals.errors import InputError
from spatial_evals.records import Geometry, Scene, SceneObject, Vector

Units = Literal["m", "cm", "mm"]

FAR = 100.0  # metres: more than a room measures, and less than it does in centimetres
_PER_METRE = {"m": 1, "cm": 100, "mm": 1000}
# The median of the objects' longest sides is 0.3 to 2.7 m in ScanNet's rooms.
_SMALLEST, _LARGEST = 0.03, 15.0
_SAMPLE = 10_000  # vertices


def say_which(option: str) -> str:
    return f"Say which unit it is in with the option {option}: m, cm or mm."


def scene_in_metres(scene: Scene, units: Units | None, path: Path, remedy: str) -> Scene:
    """Raises if the objects cannot be a room's. Their size may be any, if the user says it is in metres."""
    floors = [thing.size for thing in scene.objects if thing.label.lower() == "floor"]
    if floors and 5 * (size := max(floors, key=max))[1] < min(size[0], size[2]):
        raise InputError(
            f"{path}, scene {scene.id}: the floor stands upright, as when y is up. Make z up: write each "
            "centre (x, y, z) as (x, -z, y), and each size as (x, z, y)."
        )
    if units == "m" or not scene.objects:
        return scene
    per_metre = _PER_METRE[units or "m"]
    side = sorted(max(thing.size) for thing in scene.objects)[len(scene.objects) // 2] / per_metre
    if side > _LARGEST or (units and side < _SMALLEST):
        raise InputError(
            f"{path}, scene {scene.id}: read in {units or 'metres'}, a typical object is {side:,.3f} m long. "
            f"{remedy}"
        )
    if units is None:
        return scene
    if max(map(abs, (0, *(scene.alignment or ()), *(scene.scan_center or ())))) >= FAR:
        raise InputError(
            f"{path}, scene {scene.id}: axis_alignment and scan_center belong to the scan, and stay in "
            f"metres though the boxes are in {units}. Give them in metres."
        )

    def scaled(vector: Vector) -> Vector:
        return vector[0] / per_metre, vector[1] / per_metre, vector[2] / per_metre

    def converted(one: SceneObject) -> SceneObject:
        own = one.own_box and replace(one.own_box, lengths=scaled(one.lengths))
        return replace(one, center=scaled(one.center), size=scaled(one.size), own_box=own)

    return replace(scene, objects=tuple(map(converted, scene.objects)))


def geometry_in_metres(geometry: Geometry, units: Units | None, path: Path, remedy: str) -> Geometry:
    """The same for a mesh or a cloud, whose stray points are passed over."""
    if units == "m":
        return geometry
    vertices = geometry.vertices / _PER_METRE[units] if units else geometry.vertices
    low, high = np.percentile(vertices[:: len(vertices) // _SAMPLE + 1], [5, 95], axis=0)
    if (side := (high - low).max()) > FAR or (units and side < 10 * _SMALLEST):
        raise InputError(f"{path}: read in {units or 'metres'}, the scene is {side:,.3f} m across. {remedy}")
    return replace(geometry, vertices=vertices)
