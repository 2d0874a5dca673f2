"""`spatial-evals render`: PNGs of a scene, a mesh or a point cloud."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from PIL import Image

from spatial_evals.cli.arguments import PATH, EvaluationCommand, json_flag
from spatial_evals.cli.output import print_either
from spatial_evals.errors import InputError, OptionError, warn_once
from spatial_evals.files.reading import stem_of
from spatial_evals.files.writing import atomic
from spatial_evals.options import choose, take
from spatial_evals.records import Asset, Pose
from spatial_evals.scene.formats.geometry_files import MeshOptions, geometry_format, read_geometry
from spatial_evals.scene.render.cache import draw_all
from spatial_evals.scene.render.pictures import CENTRAL_SHARE, ScenePictures, facing_view
from spatial_evals.scene.render.style import Style
from spatial_evals.scene.render.views import BIRD, SIDES

_VIEWS = ("bev", "multiview", "ego", "his", BIRD, *SIDES, "object")


class _RenderCommand(EvaluationCommand):
    help_section = ("Drawing options", Style)


@click.command(
    cls=_RenderCommand,
    epilog="Scene sources' options are flags too, as in --scannet-dir PATH or --glb-colors srgb.",
)
@click.argument("scene")
@click.option(
    "--view",
    "views",
    multiple=True,
    help="bev (from above, the default), multiview (four corners), ego (from --pose), his (facing --target), "
    f"object (a lone object), or one camera: {', '.join([BIRD, *SIDES])}. Repeatable.",
)
@click.option("-o", "--output", type=PATH, default=".", help="The folder for the pictures.")
@click.option("--pose", metavar="X,Y,DEGREES", help="The viewer's place, and heading anticlockwise from +x.")
@click.option("--target", "targets", type=int, multiple=True, help="An object's id. Repeatable.")
@click.option("--separate", is_flag=True, help="Write multiview as four pictures.")
@click.option("--up", type=click.Choice("yz"), help="A file's upward axis. [default: y for GLB, else z]")
@click.option("--data-dir", type=PATH, help="The data folder.")
@json_flag
def render(
    scene: str,
    views: tuple[str, ...],
    output: Path,
    pose: str | None,
    targets: tuple[int, ...],
    separate: bool,
    up: str | None,
    data_dir: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Draw SCENE, which is a scene id or a PLY, OBJ, GLB or NPY file, as SCENE_VIEW.png."""
    names = [name.strip() for view in views or ["bev"] for name in view.split(",")]
    for name in names:
        choose("view", name, _VIEWS, "render")
    if separate:
        names = [side for name in names for side in (SIDES if name == "multiview" else [name])]
    style, viewer = take(Style, options), _read_pose(pose) if pose else None
    if geometry_format(Path(scene)) or Path(scene).is_file():
        pictures = _of_file(Path(scene), style, options, up)
    elif up:
        raise OptionError(f"--up is for files, and {scene} is none. Drop it: a scene is always z up.")
    else:
        pictures = _of_scene(scene, style, options, data_dir)

    assets = {name: _picture(pictures, name, viewer, targets) for name in names}
    draw_all([list(assets.values())])
    stem, written = re.sub(r"[^\w.+ -]", "_", pictures.scene.id), {}
    for name, asset in assets.items():
        written[name] = output / f"{stem}_{name}.png"
        with atomic(written[name]) as file:
            file.write(asset.path().read_bytes())
        _warn_if_blank(written[name])
    document = {"scene": pictures.scene.id, "drawn": pictures.kind, "images": written}
    print_either(as_json, document, "\n".join(map(str, written.values())))


def _warn_if_blank(path: Path) -> None:
    with Image.open(path) as image:
        # A blank file is small, and decoding the others would only cost time.
        if path.stat().st_size < 2000 + image.width * image.height / 50 and image.getcolors(1):
            warn_once(f"{path} is blank. Check the pose, or try --no-cutaway, which also draws back faces.")


def _read_pose(text: str) -> Pose:
    try:
        x, y, heading = map(float, re.split(r"[,\s]+", text.strip()))
    except ValueError:
        x = y = heading = math.nan
    if not all(abs(value) < 1e9 for value in (x, y, heading)):
        raise OptionError(f"Invalid pose {text!r}. Write X,Y,DEGREES, as in --pose 1.5,-0.5,90.")
    return Pose(x, y, heading)


def _of_file(path: Path, style: Style, options: Mapping[str, Any], up: str | None) -> ScenePictures:
    for name in options:
        choose("option", name, [*Style.model_fields, *MeshOptions.model_fields], "render of a file")
    if style.marks or style.labels or style.geometry == "boxes":
        raise OptionError(f"{path} has no labelled boxes. Drop --marks, --labels and --geometry.")
    geometry = read_geometry(path, up, take(MeshOptions, options).glb_colors)
    return ScenePictures.of_geometry(stem_of(path), geometry, style)


def _of_scene(
    scene_id: str, style: Style, options: Mapping[str, Any], data_dir: Path | None
) -> ScenePictures:
    from spatial_evals.data.folder import DataFolder
    from spatial_evals.extend import extensions
    from spatial_evals.scene.opening import open_scenes
    from spatial_evals.scene.proposals.options import ObjectOptions

    kinds = extensions.working("scene_sources", extensions.component_names("scene_sources"))
    known = [
        *Style.model_fields,
        *ObjectOptions.model_fields,
        *(name for kind in kinds.values() for name in kind.options_model.model_fields),
    ]
    for name in options:
        choose("option", name, known, "render")
    data = DataFolder(data_dir)
    sources = {name: kind(None, take(kind.options_model, options), data) for name, kind in kinds.items()}
    scenes = open_scenes(sources, take(ObjectOptions, options), data)
    return ScenePictures.of_source(scenes.source(scene_id), scenes.get(scene_id), style)


def _picture(pictures: ScenePictures, view: str, viewer: Pose | None, targets: tuple[int, ...]) -> Asset:
    if view == "object":
        return pictures.as_object()
    if view == "ego":
        if viewer is None:
            warn_once("Without --pose, ego looks along +x from the middle of the scene.")
        return pictures.ego(viewer or Pose(*pictures.middle(), 0.0))
    if view == "his":
        ids = [item.id for item in pictures.scene.objects]
        if unknown := [target for target in targets if target not in ids]:
            raise InputError(f"{pictures.scene.id} has no object {unknown[0]}. See the ids with --marks.")
        if not targets:
            warn_once("Without --target, his is the view from above.")
        view = facing_view(pictures.scene, targets, CENTRAL_SHARE, pictures.style.preset == "paper")
    return pictures.overview(SIDES if view == "multiview" else [BIRD if view == "bev" else view], viewer)
