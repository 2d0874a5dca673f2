"""Runs inside Blender: builds scene.blend and color.png from the annotations in the folder it is given.

As in IDEAL-Scenes, an asset faces its own +x and has its origin at the bottom of its back.
"""

import json
import math
import os
import sys
from pathlib import Path

import bpy

COLOURS = {"bed": (0, 0, 1), "single_cabinet": (0, 1, 0), "floor_lamp": (1, 1, 0), "wall_art": (0, 1, 1)}


def add_boxes(name, boxes, colour):
    vertices, faces = [], []
    for xs, ys, zs in boxes:
        sides = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
        faces += [[len(vertices) + corner for corner in side] for side in sides]
        vertices += [(x, y, z) for x in xs for y in ys for z in zs]
    mesh, material = bpy.data.meshes.new(name), bpy.data.materials.new(name)
    mesh.from_pydata(vertices, [], faces)
    material.use_nodes = True
    material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (*colour, 1)
    mesh.materials.append(material)
    added = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(added)
    return added


folder = Path(sys.argv[-1])
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
add_boxes("Floor", [((-3, 3), (-3, 3), (-0.1, 0))], (0.5, 0.5, 0.5))
for one in json.loads((folder / "GT.json").read_text())["scene"]["objects"]:
    (x, y, z), (width, depth, height), yaw = one["position"], one["dimensions"], one["rotation_yaw"]
    across = (-width / 2, width / 2)
    seat_and_back = [((0, depth), across, (0, height / 2)), ((0, depth / 4), across, (height / 2, height))]
    added = add_boxes(one["id"], seat_and_back, COLOURS[one["category"]])
    angle = added.rotation_euler.z = 0 if yaw is None else math.radians(yaw + 90)
    added.location = (x - math.cos(angle) * depth / 2, y - math.sin(angle) * depth / 2, z - height / 2)

view = json.loads((folder / "metadata.json").read_text())["camera"]
bpy.ops.object.camera_add(location=view["location"], rotation=view["rotation_euler"])
scene.camera = bpy.context.object
scene.camera.data.lens, scene.camera.data.sensor_width = 15, 32
scene.world = bpy.data.worlds.new("World")
scene.world.use_nodes = True
scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.8, 0.8, 0.8, 1)
scene.view_settings.view_transform = "Standard"
scene.render.engine = "CYCLES"
scene.cycles.samples, scene.cycles.use_denoising = 8, False
scene.render.resolution_x, scene.render.resolution_y = 256, 144
scene.render.filepath = str(folder / "color.png")
bpy.ops.render.render(write_still=True)

# A script that asks to be run on opening, and a node that writes a file on rendering.
script = bpy.data.texts.new("on_open.py")
script.write(f"open({str(folder / 'script_ran')!r}, 'w').close()")
script.use_module = True
if bpy.app.version < (5,):
    scene.use_nodes = True
    tree = scene.node_tree
    writer = tree.nodes.new("CompositorNodeOutputFile")
    writer.base_path = str(folder / "node_output")
else:
    tree = scene.compositing_node_group = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
    writer = tree.nodes.new("CompositorNodeOutputFile")
    writer.directory = str(folder / "node_output")
    writer.file_output_items.new("RGBA", "Image")
tree.links.new(tree.nodes.new("CompositorNodeRLayers").outputs["Image"], writer.inputs[0])
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "scene.blend"))
os._exit(0)
