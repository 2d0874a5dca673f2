"""The perceptual protocol's first half: a picture of each model's prediction for each scene."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from spatial_evals.errors import InputError, MissingDataError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.reading import read_bytes, stem_of
from spatial_evals.files.writing import atomic
from spatial_evals.progress import progress
from spatial_evals.records import Reply
from spatial_evals.run import Run
from spatial_evals.runs.inputs import open_inputs
from spatial_evals.scene.render import DRAWING_VERSION, Box, Camera, draw_boxes, draw_wireframes
from spatial_evals.scene.render.overlay import draw_lines
from spatial_evals.scorers.layout.matching import match_for_drawing
from spatial_evals.scorers.layout.records import ON_WALLS, WITHOUT_FRONT, Placed, Truth, rotated
from spatial_evals.scorers.layout.reply import drawable_objects
from spatial_evals.scoring import read_run
from spatial_evals.signature import file_hash, short_hash, with_options
from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES, BLEND_FILE, PICTURE_FILE, Annotations
from spatial_evals.tasks.ideal.data.saved_predictions import document_in, saved_files
from spatial_evals.tasks.ideal.data.scene_set import StoredScene
from spatial_evals.tasks.ideal.perceptual.blender import Blender, RenderError
from spatial_evals.tasks.ideal.perceptual.render_folder import (
    file_stem,
    read_note,
    sample_scenes,
    save_render,
)

# What a prediction changes in a scene's Blender file, as JSON for `blender_script`.

_TABLES = ("coffee_table", "table_dining", "conference_table")


def plan_edits(truth: Truth, objects: Sequence[Placed]) -> dict[str, Any]:
    """Matched objects move, missed ones are hidden, and invented ones become red spheres."""
    pairs = match_for_drawing(truth, objects)
    found, used = {row for row, _ in pairs}, {column for _, column in pairs}
    hidden = [true.id for row, true in enumerate(truth.visible) if row not in found]
    if truth.room_type == "library":  # or the blocks out of view would show through the gaps
        hidden += [t.id for t in truth.objects if t.category == "library_block" and t not in truth.visible]
    return {
        "moves": [plan_move(truth.visible[row], objects[column]) for row, column in pairs],
        "hidden": hidden,
        "spheres": [_sphere(placed) for column, placed in enumerate(objects) if column not in used],
    }


def plan_move(true: Placed, predicted: Placed) -> dict[str, Any]:
    """Most assets face their own +x, a quarter turn from yaw 0, which also swaps width and depth."""
    width, depth, height = predicted.dimensions
    offset = 0 if true.category in _TABLES or true.category in WITHOUT_FRONT else 90
    old = 0.0 if true.yaw is None else (true.yaw + offset) % 360
    new = ((predicted.yaw or 0) + offset) % 360
    if true.category in WITHOUT_FRONT:
        old = new = 0.0
    return {
        "name": true.id,
        "old_centre": true.position,
        "new_centre": predicted.position,
        "old_angle": old,
        "new_angle": new,
        "dimensions": (depth, width, height) if offset else (width, depth, height),
        "on_wall": true.category in ON_WALLS,
    }


def _sphere(placed: Placed) -> dict[str, Any]:
    radius = round(sum(placed.dimensions) / 3, 4) / 2
    return {"centre": placed.position, "radius": min(max(radius, 0.02), 0.3)}


# A prediction against the truth, as boxes. Needs neither Blender nor the scene's picture.
#
# Green outlines are the true objects in view. Solid boxes are the prediction: red if it matches no object.

TRUE_GREEN = (0, 150, 60)
MATCHED_BLUE = (150, 180, 235)
INVENTED_RED = (235, 70, 60)
_ROOM_GREY = (150, 150, 150)
_FRONT_INK = (20, 40, 130)
_THINNEST = 0.02  # so that a box without size still shows


def draw_comparison(
    scene: Annotations, objects: Sequence[Placed], size: tuple[int, int] | None
) -> Image.Image:
    """The view from the scene's camera, if it has one, and to its right the view from above."""
    if scene.viewpoint is None:
        return draw_from_above(scene, objects, size[1] if size else 720)
    view = _draw(scene.truth, objects, scene.viewpoint.camera(size))
    both = Image.new("RGB", (view.width + 2 + view.height, view.height), _ROOM_GREY)
    both.paste(view)
    both.paste(draw_from_above(scene, objects, view.height), (view.width + 2, 0))
    return both


def draw_from_above(scene: Annotations, objects: Sequence[Placed], size: int) -> Image.Image:
    """In the model's frame: the scene's camera, a grey wedge, looks up the picture."""
    truth = scene.truth
    up = (*rotated(0, 1, truth.turn_deg or 0), 0)
    far_above = (0, 0, 40 * max(*truth.room_size, 1))
    camera = Camera.look_at(far_above, (0, 0, 0), (size, size), up=up).fitted(_room(truth).corners, 0.07)
    wedge = []
    if view := scene.viewpoint:
        x, y, z = view.location
        rays = (rotated(side, 0.4, np.degrees(view.euler[2])) for side in (-0.4, 0.4))
        wedge = [[(x, y, z), (x + across, y + along, z)] for across, along in rays]
    return _draw(truth, objects, camera, wedge)


def _draw(truth: Truth, objects: Sequence[Placed], camera: Camera, marks: Sequence[Any] = ()) -> Image.Image:
    partners = {column: truth.visible[row] for row, column in match_for_drawing(truth, objects)}
    # The judge reads this picture, so no words of the model's own may appear in it.
    known = {true.category for true in truth.objects}
    named = (p if p.category in known else p._replace(category="") for p in objects)
    predicted = [_predicted_box(placed, partners.get(index)) for index, placed in enumerate(named)]
    true = [Box(p.position, p.dimensions, TRUE_GREEN, yaw_deg=p.yaw or 0) for p in truth.visible]
    frame = draw_boxes(predicted, camera)
    draw_wireframes(frame, [_room(truth)], hidden_opacity=0)
    draw_wireframes(frame, true, hidden_opacity=0.6)
    lines = [(mark, _ROOM_GREY) for mark in marks]
    for boxes, things, ink in ((true, truth.visible, TRUE_GREEN), (predicted, objects, _FRONT_INK)):
        lines += [(_front(box), ink) for box, p in zip(boxes, things, strict=True) if p.yaw is not None]
    if lines:
        ends, inks = zip(*lines, strict=True)
        draw_lines(frame, np.array(ends), list(inks), [0.6] * len(lines))
    return frame.image


def _room(truth: Truth) -> Box:
    return Box((0, 0, truth.room_size[2] / 2), truth.room_size, _ROOM_GREY)


def _predicted_box(placed: Placed, true: Placed | None) -> Box:
    x, y, z = placed.position
    width, depth, height = (max(side, _THINNEST) for side in placed.dimensions)
    if true and true.category not in ON_WALLS:  # as in Blender, it keeps standing on the floor
        z = true.position[2] + (height - true.dimensions[2]) / 2
    color = MATCHED_BLUE if true else INVENTED_RED
    return Box((x, y, z), (width, depth, height), color, placed.category, placed.yaw or 0)


def _front(box: Box) -> list[tuple[float, float, float]]:
    """A tick that stands out from the top of the front side."""
    x, y, z = box.center
    ends = (rotated(0, box.size[1] / 2 + reach, box.yaw_deg) for reach in (0, 0.15))
    return [(x + across, y + along, z + box.size[2] / 2) for across, along in ends]


# Choosing and keeping the renders.

BOXES = "boxes"


@dataclass(frozen=True)
class Renderer:
    """Blender, or without it our own boxes."""

    blender: Blender | None
    timeout: float
    samples: int | None = None
    size: tuple[int, int] | None = None

    @property
    def setting(self) -> str:
        changed: dict[str, Any] = {"size": f"{self.size[0]}x{self.size[1]}"} if self.size else {}
        if self.blender is None:
            return with_options(f"{BOXES}-v{DRAWING_VERSION}", changed)
        changed |= {"samples": self.samples} if self.samples else {}
        return with_options(f"blender-{self.blender.version}", changed)

    def draw(self, scene: StoredScene, objects: Sequence[Placed]) -> Image.Image:
        if self.blender is None:
            return draw_comparison(scene.annotations, objects, self.size)
        edits = plan_edits(scene.annotations.truth, objects)
        return self.blender.render(scene.path(BLEND_FILE), edits, self.timeout, self.samples, self.size)


@dataclass
class Tally:
    rendered: int = 0
    kept: int = 0
    failures: list[str] = field(default_factory=list)


Answers = tuple[Evaluation, Run]


def read_models(
    paths: Sequence[Path], names: Sequence[str], options: Mapping[str, Any]
) -> dict[str, Answers]:
    """One model for each file or log, and every model in a folder of the authors' format."""
    found = []
    for path in paths:
        sources, chosen = open_inputs(path), options.get("predictions_of")
        saved = [] if sources[0].logs else list(saved_files(path))
        for name in [chosen] if saved and chosen else saved or [""]:
            job = read_run("ideal_bench", sources, {**options, "predictions_of": name or None})
            found.append((name or job[1].model or stem_of(path.absolute()), job))
    if names and len(names) != len(found):
        raise InputError(f"There are {len(found)} models and {len(names)} names. Give --model once for each.")
    stems = [file_stem(name) for name in names or [name for name, _ in found]]
    if len({stem.lower() for stem in stems}) < len(stems):
        raise InputError(f"The models {', '.join(stems)} need different names. Give --model once for each.")
    return dict(zip(stems, (job for _, job in found), strict=True))


def choose_scenes(models: Mapping[str, Answers], per_type: int) -> list[StoredScene]:
    """The judge's sample, from the scenes that every model has a reply for."""
    first, *others = (evaluation for evaluation, _ in models.values())
    if any(other.benchmark.data_hash() != first.benchmark.data_hash() for other in others):
        raise InputError(f"{', '.join(models)} were run on different data. Give one split, seed and folder.")
    shared = set.intersection(*({reply.id for reply in run.replies} for _, run in models.values()))
    scenes = {(i.truth.room_type, i.id): i.truth for i in first.selection if i.id in shared}
    if not scenes:
        raise InputError(f"{', '.join(models)} have no scene in common. Render them one by one.")
    return [scenes[place] for place in sample_scenes(scenes, per_type)]


def render_all(
    models: Mapping[str, Answers], scenes: Sequence[StoredScene], renderer: Renderer, out: Path
) -> Tally:
    """A render is kept if its prediction, scene and setting are unchanged. One failure stops no other."""
    setting, tally = renderer.setting, Tally()
    scenes[0].owner.provide(scenes, ANNOTATION_FILES)
    try:
        scenes[0].owner.provide(scenes, [PICTURE_FILE])
    except MissingDataError as error:
        warn_once(f"Rendering goes on, but `ideal judge` will need the reference pictures. {error}")
    replies = {
        name: {r.id: r.content for r in run.replies if isinstance(r, Reply)}
        for name, (_, run) in models.items()
    }
    with progress("Rendering", len(scenes) * len(models)) as advance:
        for scene in scenes:
            folder = out / scene.room_type / scene.id
            reference = _copy_reference(scene, folder)
            for name, (evaluation, _) in models.items():
                document = document_in(replies[name][scene.id], evaluation.settings.extract)
                objects = drawable_objects(document, scene.annotations.truth.turn_deg)
                key = short_hash([reference, repr((scene.annotations, objects))])
                note = {"renderer": setting, "key": key}
                path = folder / f"{name}.png"
                try:
                    if _is_finished(path, note):
                        tally.kept += 1
                    else:
                        save_render(renderer.draw(scene, objects), path, **note)
                        tally.rendered += 1
                except RenderError as error:
                    path.unlink(missing_ok=True)  # or an older prediction would be judged
                    tally.failures.append(f"{scene.folder / BLEND_FILE} for {name}: {error}")
                advance(1)
    return tally


def _copy_reference(scene: StoredScene, folder: Path) -> str:
    source, copy = scene.folder / PICTURE_FILE, folder / PICTURE_FILE
    if not source.is_file():
        return ""
    digest = file_hash(source)
    if not copy.is_file() or file_hash(copy) != digest:
        with atomic(copy) as file:
            file.write(read_bytes(source))
    return digest


def _is_finished(path: Path, note: Mapping[str, str]) -> bool:
    try:
        return read_note(path) == note
    except InputError:
        return False
