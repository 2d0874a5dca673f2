"""The peers' side of rendering.py: PEER MESH CAMERAS_JSON FOLDER SAMPLES. It runs in their environment.

Both draw lit vertex colours without back faces, and write PNGs with the settings that we use.
"""

import json
import os
import sys
import zlib
from pathlib import Path

import numpy as np
from PIL import Image


def with_pyrender(mesh_file, cameras, factor):
    """Its offscreen target always has four samples to a pixel."""
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    os.environ.setdefault("EGL_PLATFORM", "surfaceless")
    import pyrender
    import trimesh

    scene = pyrender.Scene(bg_color=(1.0, 1.0, 1.0), ambient_light=(0.5, 0.5, 0.5))
    scene.add(pyrender.Mesh.from_trimesh(trimesh.load(mesh_file, process=False)))
    scene.add(pyrender.DirectionalLight(intensity=1.5))
    renderer = pyrender.OffscreenRenderer(*cameras[0]["size"])
    for camera in cameras:
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = np.transpose(camera["axes"]) * (1, -1, -1), camera["position"]
        lens = pyrender.IntrinsicsCamera(camera["focal"], camera["focal"], *camera["principal"], zfar=1000)
        scene.main_camera_node = scene.add(lens, pose=pose)
        yield Image.fromarray(renderer.render(scene)[0])


def with_open3d(mesh_file, cameras, factor):
    """Its ray caster does not cull, so each view gets the faces that point at it."""
    import open3d

    mesh = open3d.io.read_triangle_mesh(mesh_file).compute_triangle_normals()
    vertices, faces = np.asarray(mesh.vertices, np.float32), np.asarray(mesh.triangles, np.uint32)
    colors, normals = np.asarray(mesh.vertex_colors, np.float32) * 255, np.asarray(mesh.triangle_normals)
    for camera in cameras:
        front = (normals * (camera["position"] - vertices[faces[:, 0]])).sum(axis=1) > 0
        scene = open3d.t.geometry.RaycastingScene()
        scene.add_triangles(vertices, faces[front])
        (x, y), focal = np.multiply(camera["principal"], factor), camera["focal"] * factor
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = camera["axes"], -np.dot(camera["axes"], camera["position"])
        lens = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
        hits = scene.cast_rays(scene.create_rays_pinhole(lens, pose, *(n * factor for n in camera["size"])))
        ids = hits["primitive_ids"].numpy()
        hit = ids != scene.INVALID_ID
        light = (0.76 + 0.24 * normals[front, 2]).astype(np.float32)
        a, b, c = (colors[faces[front, corner]] * light[:, None] for corner in range(3))
        face, (u, v) = ids[hit].astype(np.intp), hits["primitive_uvs"].numpy()[hit].T[..., None]
        pixels = np.full((*ids.shape, 3), 255, np.uint8)
        pixels[hit] = a.take(face, 0) + u * (b - a).take(face, 0) + v * (c - a).take(face, 0)
        yield Image.fromarray(pixels).reduce(factor)


if __name__ == "__main__":
    peer, mesh_file, cameras_file, folder, samples = sys.argv[1:]
    render = {"pyrender": with_pyrender, "open3d": with_open3d}[peer]
    images = render(mesh_file, json.loads(Path(cameras_file).read_text()), round(int(samples) ** 0.5))
    for index, image in enumerate(images):
        image.save(Path(folder) / f"{peer}_{samples}_{index}.png", compress_level=1, compress_type=zlib.Z_RLE)
