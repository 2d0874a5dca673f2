"""A made-up walk through the room of `scans`, stored in each form that scans' photographs come in."""

import io
import math
import struct
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

from support.scans import ALIGNMENT, ROOM

WIDTH, HEIGHT, FOCAL = 128, 96, 90.0
INTRINSICS = np.array([[FOCAL, 0, WIDTH / 2, 0], [0, FOCAL, HEIGHT / 2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
LOST = np.full((4, 4), -np.inf)
STEP = 8  # frame n of `numbered` is plain grey of brightness STEP * n


@dataclass
class Shot:
    color: Image.Image
    depth: np.ndarray  # millimetres
    pose: np.ndarray  # camera to raw scan


def camera(x, y, heading_deg, height=1.2, pitch_deg=15):
    """Camera to room: x right, y down, z forward."""
    turn, pitch = math.radians(heading_deg), math.radians(pitch_deg)
    ahead = np.array([math.cos(turn) * math.cos(pitch), math.sin(turn) * math.cos(pitch), -math.sin(pitch)])
    right = np.array([math.sin(turn), -math.cos(turn), 0])
    pose = np.eye(4)
    pose[:3] = np.array([right, np.cross(ahead, right), ahead, (x, y, height)]).T
    return pose


def film(pose, boxes=ROOM):
    """Each box in its plain colour, found by casting a ray through every pixel."""
    rows, columns = np.indices((HEIGHT, WIDTH)) + 0.5
    ahead = np.stack(
        [(columns - WIDTH / 2) / FOCAL, (rows - HEIGHT / 2) / FOCAL, np.ones_like(rows)], axis=-1
    )
    rays = ahead @ pose[:3, :3].T + 1e-9
    depth, color = np.full((HEIGHT, WIDTH), 60.0), np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for _, center, size, rgb in boxes:
        ends = [(np.add(center, np.multiply(size, side)) - pose[:3, 3]) / rays for side in (-0.5, 0.5)]
        near, far = np.minimum(*ends).max(axis=-1), np.maximum(*ends).min(axis=-1)
        hit = (near <= far) & (near > 0) & (near < depth)
        depth[hit], color[hit] = near[hit], rgb
    return Shot(Image.fromarray(color), (1000 * depth).astype("<u2"), np.linalg.inv(ALIGNMENT) @ pose)


def numbered(count):
    pose, depth = np.linalg.inv(ALIGNMENT) @ camera(0, 0, 0), np.zeros((HEIGHT, WIDTH), "<u2")
    return [Shot(Image.new("RGB", (WIDTH, HEIGHT), (STEP * n,) * 3), depth, pose) for n in range(count)]


def encoded(image, form="JPEG"):
    image.save(stream := io.BytesIO(), form, quality=95)
    return stream.getvalue()


def sens_bytes(shots, color_codec=2, depth_codec=1):
    matrices = np.array([INTRINSICS, np.eye(4), INTRINSICS, np.eye(4)], "<f4").tobytes()
    sizes = (WIDTH, HEIGHT, WIDTH, HEIGHT)
    parts = [struct.pack("<IQ4s", 4, 4, b"test"), matrices]
    parts.append(struct.pack("<ii4IfQ", color_codec, depth_codec, *sizes, 1000, len(shots)))
    for shot in shots:
        color = encoded(shot.color, "PNG" if color_codec == 1 else "JPEG")
        color = shot.color.tobytes() if color_codec == 0 else color
        depth = shot.depth.tobytes() if depth_codec == 0 else zlib.compress(shot.depth.tobytes())
        lengths = struct.pack("<4Q", 0, 0, len(color), len(depth))
        parts += [shot.pose.astype("<f4").tobytes(), lengths, color, depth]
    return b"".join([*parts, struct.pack("<Q", 0)])


def write_sens(folder, shots, **codecs):
    return _write(folder / f"{folder.name}.sens", sens_bytes(shots, **codecs))


# Colour, depth and pose by frame number, and the intrinsics.
LAYOUTS = {
    "sensreader": ("color/{}.jpg", "depth/{}.png", "pose/{}.txt", "intrinsic/intrinsic_color.txt"),
    "c++": ("frame-{:06}.color.jpg", "frame-{:06}.depth.pgm", "frame-{:06}.pose.txt", "_info.txt"),
    "25k": ("color/{:06}.jpg", "depth/{:06}.png", "pose/{:06}.txt", "intrinsics_color.txt"),
    "embodiedscan": ("{:05}.jpg", "{:05}.png", "{:05}.txt", "intrinsic.txt"),
    "mmdetection3d": ("{:05}.jpg", None, "{:05}.txt", "intrinsic.txt"),
}


def write_folder(folder, shots, layout="sensreader", every=1):
    color, depth, pose, intrinsics = LAYOUTS[layout]
    for number, shot in list(enumerate(shots))[::every]:
        _write(folder / color.format(number), encoded(shot.color))
        _write(folder / pose.format(number), _matrix(shot.pose))
        if depth and depth.endswith("pgm"):
            header = f"P5\n# millimetres\n{WIDTH} {HEIGHT}\n65535\n".encode()
            _write(folder / depth.format(number), header + shot.depth.astype(">u2").tobytes())
        elif depth:
            _write(folder / depth.format(number), encoded(Image.fromarray(shot.depth), "PNG"))
    info = b"m_depthShift = 1000\nm_calibrationColorIntrinsic = " + _matrix(INTRINSICS).replace(b"\n", b" ")
    _write(folder / intrinsics, info if layout == "c++" else _matrix(INTRINSICS))
    return folder


def _matrix(matrix):
    return "".join(" ".join(f"{value:f}" for value in row) + "\n" for row in matrix).encode()


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
