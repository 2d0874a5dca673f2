"""Five 1024-pixel views of a scanned room, whole process with PNGs, against pyrender and Open3D.

    python -m venv peers && peers/bin/pip install pyrender open3d
    python benchmarks/rendering.py --peers peers/bin/python

pyrender needs EGL; without a GPU, Mesa's software driver serves.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import Cost, measure
from rendering_room import scanned_room, write_ply

from spatial_evals.records import Scene
from spatial_evals.scene.formats.geometry_files import read_geometry
from spatial_evals.scene.render.stage import Stage
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.render.views import BIRD, SIDES

VIEWS = (BIRD, *SIDES)


def ours(mesh: Path, folder: Path, repeats: int) -> Cost:
    command = [sys.executable, "-m", "spatial_evals", "render", mesh, "--view", ",".join(VIEWS), "-o", folder]
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as empty_cache:
            costs.append(measure(command, {"SPATIAL_EVALS_CACHE": empty_cache}))
    return sorted(costs, key=lambda cost: cost.cpu_seconds)[repeats // 2]


def write_cameras(mesh: Path, path: Path) -> None:
    stage = Stage(Scene("room", ()), read_geometry(mesh), Style())
    cameras = [stage.camera(view, (1024, 1024)) for view in VIEWS]
    fields = ("position", "axes", "focal", "principal", "size")
    listed = [{name: getattr(camera, name) for name in fields} for camera in cameras]
    path.write_text(json.dumps(listed, default=lambda array: array.tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", help="a Python that has pyrender and open3d")
    parser.add_argument("--triangles", type=int, default=300_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the meshes and pictures")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        mesh, large, cameras = folder / "room.ply", folder / "large.ply", folder / "cameras.json"
        write_ply(mesh, *scanned_room(arguments.triangles))
        write_cameras(mesh, cameras)
        own = ours(mesh, folder, arguments.repeats)
        print(f"{'spatial-evals, 4 per pixel':28}{own}")
        for peer, samples in [("pyrender", 4), ("open3d", 4), ("open3d", 1)] if arguments.peers else []:
            script = Path(__file__).with_name("rendering_peers.py")
            command = [arguments.peers, script, peer, mesh, cameras, folder, samples]
            cost = measure(command, {"OPENBLAS_NUM_THREADS": "1"}, arguments.repeats)
            name, ratio = f"{peer}, {samples} per pixel", own.cpu_seconds / cost.cpu_seconds
            print(f"{name:28}{cost}   ours / theirs {ratio:.2f}")
        write_ply(large, *scanned_room(10 * arguments.triangles))
        cost = ours(large, folder, 1)
        print(
            f"{'ten times the triangles':28}{cost}   {cost.cpu_seconds / own.cpu_seconds:.1f} times the cost"
        )


if __name__ == "__main__":
    main()
