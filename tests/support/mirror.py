"""Putting files on the loopback mirror, at the addresses of their origins."""

import io
import json
import zipfile

import numpy as np

from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.scene.scannet.table_builder import SOURCE
from support.lines import read_lines
from support.scans import ROOM, scan_info


def npy(records):
    stream = io.BytesIO()
    np.save(stream, np.array(records, object))
    return stream.getvalue()


BOXES = npy(
    [
        {
            "id": np.int64(index),
            "label": np.str_(label),
            "center_position": np.array(center, np.float32),
            "size": [np.float64(side) for side in size],
            "avg_rgba": np.array([*rgb, 255], np.uint8),
            "has_front": np.False_,
            "obb": None,
            "unused": {"nested": [[1]]},
        }
        for index, (label, center, size, rgb) in enumerate(ROOM)
    ]
)


def serve_scene(mirror, scene_id, boxes=BOXES):
    base = SOURCE.removeprefix("https:/")
    mirror.files[f"{base}/scannet_object_info/objects_info/objects_info_{scene_id}.npy"] = boxes
    mirror.files[f"{base}/scannet_scene_info/{scene_id}.txt"] = scan_info().encode()


def publish(mirror, repository, files):
    listing = {"id": repository, "siblings": [{"rfilename": name} for name in files]}
    mirror.files[f"/huggingface.co/api/datasets/{repository}"] = json.dumps(listing).encode()
    for name, content in files.items():
        mirror.files[f"/huggingface.co/datasets/{repository}/resolve/main/{name}"] = content


def parquet(rows):
    import pyarrow
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), stream := io.BytesIO())
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def card(split, **configs):
    listed = [
        {"config_name": name, "data_files": [{"split": split, "path": path}]}
        for name, path in configs.items()
    ]
    return f"---\nconfigs: {json.dumps(listed)}\n---\n".encode()


def serve_catalogue(mirror, folder):
    """Each of the catalogue's files that the folder has, at its first origin."""
    for name, file in load_catalogue().files.items():
        if file.origins and (path := folder / name).is_file():
            origin = file.origins[0]
            if origin.url:
                mirror.files[origin.url.removeprefix("https:/")] = path.read_bytes()
            elif origin.path:
                publish(mirror, origin.hub, {origin.path: path.read_bytes()})
            else:
                about = card(origin.split, **{origin.config or "default": "a.parquet"})
                publish(mirror, origin.hub, {"README.md": about, "a.parquet": parquet(read_lines(path))})
