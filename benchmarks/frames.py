"""Bytes, memory and CPU time to take 32 frames from a generated 2,000-frame .sens file of real size.

The peer reads the stream as ScanNet's Python reader does: every frame's payload, then the chosen ones are
decoded. That reader is on no package registry, so the loop is written here. Needs Linux and 1 GB of disk.
"""

import io
import json
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from measure import measure
from PIL import Image

FRAMES, TAKEN, SCENE = 2000, 32, "scene9000_00"


def write_sens(path: Path) -> None:
    """Noise gives payloads of a real scan's size: about 150 kB of colour and 300 kB of depth a frame."""
    dice = np.random.default_rng(0)
    photo = Image.fromarray(dice.integers(0, 256, (60, 81, 3), np.uint8)).resize((1296, 968))
    photo.save(color := io.BytesIO(), "JPEG", quality=60)
    depth = zlib.compress(dice.integers(1950, 2030, (480, 640)).astype("<u2").tobytes())
    lens = [[1170, 0, 648, 0], [0, 1170, 484, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    pose = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]], "<f4").tobytes()
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        file.write(struct.pack("<IQ", 4, 0) + np.array([lens, np.eye(4)] * 2, "<f4").tobytes())
        file.write(struct.pack("<ii4IfQ", 2, 1, 1296, 968, 640, 480, 1000, FRAMES))
        for _ in range(FRAMES):
            file.write(pose + struct.pack("<4Q", 0, 0, color.tell(), len(depth)) + color.getvalue() + depth)
        file.write(struct.pack("<Q", 0))


def write_question(data: Path) -> None:
    question = {"question_id": "q", "scene_id": SCENE, "question": "What is there?", "answers": ["box"]}
    boxes = [
        {
            "id": index,
            "label": "box",
            "center_position": [2, index % 8 / 4 - 1, index // 8 / 4],
            "size": [0.2] * 3,
        }
        for index in range(64)
    ]
    table = {SCENE: {"axis_alignment": np.eye(4).ravel().tolist(), "objects": boxes}}
    for name, document in (
        ("scanqa/ScanQA_v1.0_val.json", [question]),
        ("scenes/scannet_objects.json", table),
    ):
        (data / name).parent.mkdir()
        (data / name).write_text(json.dumps(document))


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def ours(data: Path, marks: bool) -> int:
    from spatial_evals import Evaluation

    options = {"context": "frames", "frames": TAKEN, "frame_layout": "separate", "marks": marks}
    evaluation = Evaluation("scanqa", data_dir=data, **options)
    before = bytes_read()  # modules that are imported late count against us
    evaluation.asking_context.check([item.question for item in evaluation.items])
    assert len({image.path() for image in evaluation.prompt(evaluation.items[0]).images}) == TAKEN
    return bytes_read() - before


def whole_stream(sens: Path) -> int:
    before, payloads = bytes_read(), []
    with sens.open("rb") as file:
        file.read(304)
        for _ in range(FRAMES):
            color, depth = struct.unpack("<QQ", file.read(96)[-16:])
            payloads.append((file.read(color), file.read(depth)))
    for index in np.linspace(0, FRAMES - 1, TAKEN, dtype=int):
        Image.open(io.BytesIO(payloads[index][0])).thumbnail((384, 384), Image.Resampling.LANCZOS)
    return bytes_read() - before


def sens_in(data: Path) -> Path:
    return data / "scannet" / "scans" / SCENE / f"{SCENE}.sens"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        write_sens(sens_in(data))
        write_question(data)
        size = sens_in(data).stat().st_size
        print(f"{TAKEN} of {FRAMES:,} frames from {size / 1e6:.0f} MB. Targets: under 5% and 300 MB.")
        for way in ("frames", "marks", "whole stream"):
            cost = measure([sys.executable, __file__, way, data], {"SPATIAL_EVALS_CACHE": str(data / way)})
            print(f"{way:13}{int(cost.output) / size:8.2%} of the bytes {cost}")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        way, data = sys.argv[1], Path(sys.argv[2])
        print(whole_stream(sens_in(data)) if way == "whole stream" else ours(data, way == "marks"))
