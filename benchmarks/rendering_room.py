"""A generated room in the manner of a ScanNet scan: closed, dense, noisy and askew."""

from pathlib import Path

import numpy as np

from spatial_evals.scene.rooms import generate_room
from spatial_evals.scene.rooms.mesh import room_mesh


def scanned_room(triangles: int, index: int = 3) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices, colours and faces. The triangles are of much the same size, as a scan's are."""
    mesh = room_mesh(generate_room(0, index))
    vertices, colors, faces = mesh.vertices, mesh.colors.astype(float), mesh.faces
    while len(faces) < triangles:
        corners = vertices[faces]
        lengths = np.linalg.norm(corners - np.roll(corners, -1, axis=1), axis=2)
        # Halve the longest triangles across their longest edge.
        longest = lengths.max(axis=1)
        chosen = np.flatnonzero(longest > 0.75 * longest.max())[: triangles - len(faces)]
        first = lengths[chosen].argmax(axis=1)
        a, b, c = (faces[chosen, (first + step) % 3] for step in range(3))
        edges, middle = np.unique(np.minimum(a, b) << 32 | np.maximum(a, b), return_inverse=True)
        middle += len(vertices)
        vertices, colors = (
            np.concatenate([values, (values[edges >> 32] + values[edges & 0xFFFFFFFF]) / 2])
            for values in (vertices, colors)
        )
        halves = [np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)]
        faces = np.concatenate([np.delete(faces, chosen, axis=0), *halves])

    ripple = 0.004 * np.sin(vertices[:, [1, 2, 0]] * 9 + vertices[:, [2, 0, 1]] * 7)
    cos, sin = np.cos(0.4), np.sin(0.4)
    vertices = (vertices + ripple) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + (4, 3, 0.05)
    colors += np.random.default_rng(0).normal(0, 4, (len(colors), 1))
    return vertices, colors.clip(0, 255).astype(np.uint8), faces


def write_ply(path: Path, vertices: np.ndarray, colors: np.ndarray, faces: np.ndarray) -> None:
    points = np.zeros(len(vertices), [("position", "<f4", 3), ("color", "u1", 3)])
    points["position"], points["color"] = vertices, colors
    rows = np.zeros(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, faces
    header = [
        "ply\nformat binary_little_endian 1.0",
        f"element vertex {len(points)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {band}" for band in ("red", "green", "blue")),
        f"element face {len(rows)}",
        "property list uchar int vertex_indices\nend_header\n",
    ]
    path.write_bytes("\n".join(header).encode() + points.tobytes() + rows.tobytes())
