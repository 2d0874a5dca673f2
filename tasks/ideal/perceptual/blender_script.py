"""Runs inside Blender, where spatial_evals is not installed: opens a scene, edits it and renders it.

The last argument is a JSON job. The outcome goes to the file that the job names as its ``report``.
"""

from __future__ import annotations

import cmath
import json
import math
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def new_pose(move: Mapping[str, Any], location: Sequence[float], size: Sequence[float]) -> dict[str, Any]:
    """An object's origin is not its centre, so that offset is turned and stretched with it."""
    stretch = [
        new / old if abs(old) > 1e-9 else 1.0 for new, old in zip(move["dimensions"], size, strict=True)
    ]
    offset = [origin - centre for origin, centre in zip(location, move["old_centre"], strict=True)]
    old_turn, new_turn = (cmath.rect(1, math.radians(move[name])) for name in ("old_angle", "new_angle"))
    own = complex(*offset[:2]) / old_turn
    x, y, z = move["new_centre"]
    place = complex(x, y) + new_turn * complex(stretch[0] * own.real, stretch[1] * own.imag)
    height = round(z + stretch[2] * offset[2], 4) if move["on_wall"] else location[2]
    return {
        "location": [round(place.real, 4), round(place.imag, 4), height],
        "rotation_z_deg": round(move["new_angle"], 3),
        "dimensions": [round(side, 4) for side in move["dimensions"]],
    }


def _edit(bpy: Any, edits: Mapping[str, Any]) -> list[str]:
    """Returns the names of the objects that the file lacks."""
    objects = {one.name: one for one in bpy.data.objects}
    bpy.context.view_layer.update()
    moves = [(objects[move["name"]], move) for move in edits["moves"] if move["name"] in objects]
    for one, pose in [(one, new_pose(move, one.location, one.dimensions)) for one, move in moves]:
        one.hide_render = one.hide_viewport = False
        one.rotation_mode = "XYZ"
        one.rotation_euler.z = math.radians(pose["rotation_z_deg"])
        one.location = pose["location"]
        one.dimensions = [max(side, 1e-4) for side in pose["dimensions"]]
    for name in objects.keys() & edits["hidden"]:
        objects[name].hide_render = objects[name].hide_viewport = True
    red = bpy.data.materials.new("invented")
    red.use_nodes = True
    shader = next(node for node in red.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value = red.diffuse_color = (1, 0, 0, 1)
    # The active collection may be one that is not rendered.
    bpy.context.view_layer.active_layer_collection = bpy.context.view_layer.layer_collection
    for sphere in edits["spheres"]:
        bpy.ops.mesh.primitive_uv_sphere_add(radius=sphere["radius"], location=sphere["centre"])
        bpy.context.view_layer.objects.active.data.materials.append(red)
    return sorted({*(move["name"] for move in edits["moves"]), *edits["hidden"]} - objects.keys())


def _confine(bpy: Any) -> None:
    """Turn off what could still write elsewhere or run the file's code while it renders."""
    compositors = [scene.node_tree for scene in bpy.data.scenes if getattr(scene, "node_tree", None)]
    for tree in [*bpy.data.node_groups, *compositors]:
        for node in [node for node in tree.nodes if node.type == "OUTPUT_FILE"]:
            tree.nodes.remove(node)
    for scene in bpy.data.scenes:
        scene.render.use_freestyle = False


def _render(bpy: Any, job: Mapping[str, Any]) -> None:
    scene = bpy.context.scene
    scene.camera = scene.camera or next((one for one in scene.objects if one.type == "CAMERA"), None)
    if scene.camera is None:
        raise RuntimeError("the file has no camera")
    if job["samples"]:
        scene.cycles.samples = scene.eevee.taa_render_samples = job["samples"]
    if job["size"]:
        scene.render.resolution_x, scene.render.resolution_y = job["size"]
        scene.render.resolution_percentage = 100
    scene.render.image_settings.file_format = "PNG"
    scene.render.image_settings.color_depth = "8"
    scene.render.filepath = job["picture"]
    bpy.ops.render.render(write_still=True)


def main() -> None:
    job = json.loads(Path(sys.argv[-1]).read_text("utf-8"))
    report: dict[str, Any] = {}
    try:
        import bpy

        report["version"] = ".".join(map(str, bpy.app.version))
        if "blend" in job:
            bpy.context.preferences.filepaths.use_scripts_auto_execute = False
            bpy.ops.wm.open_mainfile(filepath=job["blend"], load_ui=False, use_scripts=False)
            _confine(bpy)
            report["absent"] = _edit(bpy, job["edits"])
            _render(bpy, job)
    except Exception as error:
        report["error"] = " ".join(str(error).split())
    Path(job["report"]).write_text(json.dumps(report), "utf-8")
    os._exit(0)  # the bpy module can hang or crash while the interpreter shuts down


if __name__ == "__main__":
    main()
