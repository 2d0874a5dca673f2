"""Small scenes in the IDEAL-Scenes format, replies to them, and a loopback hub that serves them."""

import io
import json
import math

from PIL import Image

from spatial_evals.tasks.ideal.data.annotations import read_annotations
from support.hub import entry

REPOSITORY = "IDEAL-Benchmark/IDEAL-Scenes"
TREE = f"/huggingface.co/api/datasets/{REPOSITORY}/tree/main?recursive=true&expand=false"


def thing(category, position, dimensions=(1, 1, 1), yaw=0, name=None):
    return {
        "id": name or f"{category}(7).{position[0]}.{position[1]}",
        "category": category,
        "position": list(position),
        "dimensions": list(dimensions),
        "rotation_yaw": yaw,
    }


def document(objects, room="bedroom"):
    return {
        "scene": {"room": {"type": room, "size": [6, 6, 3], "asset_count": len(objects)}, "objects": objects}
    }


FURNITURE = [
    thing("bed", (-1.5, 1.5, 0.5), (1.4, 2, 1), 180, "Bed"),
    thing("single_cabinet", (1.5, 2, 0.75), (1, 0.5, 1.5), 180, "Cabinet"),
    thing("floor_lamp", (0.3, 1, 0.8), (0.4, 0.4, 1.6), None, "Lamp"),
]
CAMERA = {"location": [0, -2.5, 1.5], "rotation_euler": [1.4, 0, 0]}


def write_scene(root, scene_id, objects=FURNITURE, unseen=(), camera=CAMERA, picture=True):
    room = scene_id.partition("_")[0]
    folder = root / room / scene_id
    folder.mkdir(parents=True)
    in_view = {
        "categories_in_view": sorted({one["category"] for one in objects}),
        "objects": [{"id": one["id"]} for one in objects],
    }
    (folder / "GT.json").write_text(json.dumps(document([*objects, *unseen], room)))
    (folder / "objects_in_view.json").write_text(json.dumps(in_view))
    (folder / "metadata.json").write_text(json.dumps({"camera": camera}))
    if picture:
        (folder / "color.png").write_bytes(png((200, 200, len(scene_id))))
    return folder


def png(colour):
    stream = io.BytesIO()
    Image.new("RGB", (32, 18), colour).save(stream, "PNG")
    return stream.getvalue()


def perfect_answer(folder):
    """The visible objects as the prompt asks for them: +x to the camera's right, +y away from it."""
    truth = read_annotations(folder).truth
    turn = math.radians(truth.turn_deg)
    right, ahead = (math.cos(turn), math.sin(turn)), (-math.sin(turn), math.cos(turn))
    objects = []
    for category, (x, y, z), size, yaw, _ in truth.visible:
        position = [round(x * axis[0] + y * axis[1], 2) for axis in (right, ahead)]
        objects.append(
            thing(category, (*position, z), size, None if yaw is None else (yaw - truth.turn_deg) % 360)
        )
    return document(objects, truth.room_type)


def publish(server, root):
    """Serve a folder as the hub would."""
    entries = []
    for path in sorted(root.glob("*/*/*")):
        content, name = path.read_bytes(), path.relative_to(root).as_posix()
        entries.append(entry(name, content))
        server.files[f"/huggingface.co/datasets/{REPOSITORY}/resolve/main/{name}"] = content
    server.files[TREE] = json.dumps(entries).encode()
    return entries


def downloaded(server):
    return sorted(path.partition("/resolve/main/")[2] for path in server.requests if "/resolve/" in path)
