"""The perceptual protocol's second half: a judge scores and ranks the renders, not knowing whose they are."""

from __future__ import annotations

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean

from spatial_evals.errors import InputError, warn_once
from spatial_evals.judge.client import JudgeClient
from spatial_evals.options import choose
from spatial_evals.progress import tracked
from spatial_evals.records import Asset, Prompt
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, estimate
from spatial_evals.signature import file_hash, short_hash
from spatial_evals.tasks.ideal.data.annotations import PICTURE_FILE
from spatial_evals.tasks.ideal.perceptual import judge_prompt
from spatial_evals.tasks.ideal.perceptual.judge_prompt import Verdict
from spatial_evals.tasks.ideal.perceptual.render_folder import find_renders, read_note, sample_scenes

MAX_IMAGE_BYTES, MAX_REQUEST_BYTES = 5 << 20, 31 << 20  # after base64

# The shuffle starts from the models' order, so the paper's six keep theirs.
_PAPERS_MODELS = (
    "gemini-2.5-pro",
    "gpt-4o",
    "claude-sonnet-4-6",
    "gpt-5.4",
    "google_gemma-4-31B-it",
    "qwen2.5-vl-72b-instruct",
)
_METRICS = (Metric.mean("mean_score", scale=1), Metric.mean("mean_rank", scale=1), Metric.mean("top1"))


@dataclass(frozen=True)
class Lineup:
    """The models, and for each scene its reference followed by their renders."""

    models: Sequence[str]
    pictures: Mapping[str, Sequence[Asset]]
    renderer: str

    @property
    def digest(self) -> str:
        return short_hash(picture.key for pictures in self.pictures.values() for picture in pictures)


@dataclass(frozen=True)
class Round:
    """One request. It has a verdict for every model, or an error."""

    scene_id: str
    repeat: int
    order: Sequence[str]
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    error: str | None = None


def line_up(folder: Path, wanted: Sequence[str], per_type: int) -> Lineup:
    renders = find_renders(folder)
    if not renders:
        raise InputError(
            f"{folder} has no <room_type>/<scene_id>/<model>.png. Run `ideal render -o {folder}`."
        )
    for name in wanted:
        choose("model", name, renders, str(folder))
    models = list(dict.fromkeys(wanted or (_PAPERS_MODELS if {*renders} == {*_PAPERS_MODELS} else renders)))
    places = [set(renders[name]) for name in models]
    complete = set.intersection(*places)
    if not complete:
        raise InputError(
            f"No scene in {folder} has renders of all of {', '.join(models)}. Choose with --model."
        )
    if partly := len(set.union(*places) - complete):
        warn_once(f"{partly:,} scenes lack some model's render and are left out.")
    pictures, settings = {}, Counter[str]()
    for place in sample_scenes(complete, per_type):
        reference, paths = folder.joinpath(*place, PICTURE_FILE), [renders[name][place] for name in models]
        read_note(reference)  # refuses a missing or damaged one
        settings.update(read_note(path).get("renderer", "external") for path in paths)
        pictures[place[1]] = [Asset(file_hash(path), partial(Path, path)) for path in (reference, *paths)]
    if len(settings) > 1:
        raise InputError(f"{folder} mixes renders made with {' and '.join(settings)}. Render all in one way.")
    return Lineup(models, pictures, next(iter(settings)))


def judge_rounds(lineup: Lineup, client: JudgeClient, repeats: int, seed: int) -> list[Round]:
    """Each repeat shuffles anew. With seed 0, the first has the authors' order."""

    async def ask_all() -> list[Round]:
        asks = (_ask(lineup, client, scene, n, seed + n) for scene in lineup.pictures for n in range(repeats))
        tasks = list(map(asyncio.ensure_future, asks))
        return [await task for task in tracked(tasks, "Judging")]

    client.check()
    return asyncio.run(ask_all())


async def _ask(lineup: Lineup, client: JudgeClient, scene_id: str, repeat: int, seed: int) -> Round:
    reference, *candidates = lineup.pictures[scene_id]
    order, ids = judge_prompt.shuffled(lineup.models, scene_id, seed), judge_prompt.image_ids(len(candidates))
    images = (reference, *(candidates[lineup.models.index(name)] for name in order))
    sizes = [4 * math.ceil(image.path().stat().st_size / 3) for image in images]
    if max(sizes) > MAX_IMAGE_BYTES or sum(sizes) > MAX_REQUEST_BYTES:
        return Round(scene_id, repeat, order, error="its pictures exceed 5 MiB each or 31 MiB together")
    system = judge_prompt.system_message(boxes=lineup.renderer.startswith("boxes"))
    answer = await client.ask(
        Prompt(judge_prompt.user_message(ids), images, system),
        partial(judge_prompt.read_verdicts, ids=ids),
        repeat,
        labels=[f"{label}:" for label in ("reference", *ids)],
    )
    if answer.value is None:
        return Round(scene_id, repeat, order, error=answer.error)
    return Round(scene_id, repeat, order, dict(zip(order, answer.value, strict=True)))


def standings(models: Sequence[str], rounds: Sequence[Round]) -> dict[str, dict[str, Estimate]]:
    """Best first. A scene's repeats are averaged, and the intervals resample scenes."""
    by_scene = defaultdict(list)
    for one in rounds:
        if one.verdicts:
            by_scene[one.scene_id].append(one.verdicts)
    table = {}
    for name in models:
        rows = [
            {
                "mean_score": fmean(verdicts[name].score for verdicts in repeats),
                "mean_rank": fmean(verdicts[name].rank for verdicts in repeats),
                "top1": fmean(verdicts[name].rank == 1 for verdicts in repeats),
            }
            for repeats in by_scene.values()
        ]
        table[name] = estimate(_METRICS, rows, list(by_scene))
    order = sorted(
        table, key=lambda n: (-(table[n]["mean_score"].value or 0), table[n]["mean_rank"].value or 0)
    )
    return {name: table[name] for name in order}
