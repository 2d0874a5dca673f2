"""The perceptual protocol's first half: a picture of each model's prediction for each scene."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from spatial_evals.errors import InputError, MissingDataError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.reading import read_bytes
from spatial_evals.files.writing import atomic
from spatial_evals.predictions.sources import open_inputs
from spatial_evals.progress import progress
from spatial_evals.records import Reply
from spatial_evals.run import Run
from spatial_evals.scene.render import DRAWING_VERSION
from spatial_evals.scorers.layout.records import Placed
from spatial_evals.scorers.layout.validation import drawable_objects
from spatial_evals.scoring import read_run
from spatial_evals.signature import file_hash, short_hash, with_options
from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES, BLEND_FILE, PICTURE_FILE
from spatial_evals.tasks.ideal.data.saved_predictions import document_in, saved_files
from spatial_evals.tasks.ideal.data.scene_set import StoredScene
from spatial_evals.tasks.ideal.perceptual import pictures
from spatial_evals.tasks.ideal.perceptual.blender import Blender, RenderError
from spatial_evals.tasks.ideal.perceptual.edits import plan_edits
from spatial_evals.tasks.ideal.perceptual.render_folder import (
    file_stem,
    read_note,
    sample_scenes,
    save_render,
)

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
            return pictures.draw_comparison(scene.annotations, objects, self.size)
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
            found.append((name or job[1].model or Path(path.absolute().name.removesuffix(".gz")).stem, job))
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
                note = {
                    "renderer": setting,
                    "key": short_hash([reference, repr((scene.annotations, objects))]),
                }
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
