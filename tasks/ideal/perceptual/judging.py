"""The perceptual protocol's second half: a judge scores and ranks the renders, not knowing whose they are."""

from __future__ import annotations

import asyncio
import hashlib
import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from spatial_evals.errors import InputError, warn_once
from spatial_evals.judge.client import JudgeClient
from spatial_evals.options import choose
from spatial_evals.progress import tracked
from spatial_evals.records import Asset, Prompt
from spatial_evals.scorers.metric import Metric
from spatial_evals.scorers.resampling import Estimate, estimate
from spatial_evals.signature import file_hash, short_hash
from spatial_evals.tasks.ideal.data.annotations import PICTURE_FILE
from spatial_evals.tasks.ideal.perceptual.render_folder import find_renders, read_note, sample_scenes

# What the judge of the perceptual protocol is asked, and which replies count.

PROMPT_VERSION = 1
SCORE_KEY = "overall_spatial_impression_similarity"

_SYSTEM = f"""\
You are a strict judge of reconstructed rooms. You get a reference picture of a room and some candidate \
pictures. Decide how closely each candidate's spatial layout matches the reference: which objects there \
are, where they stand, how they are turned and how large they are. Give no weight to realism, texture, \
style or small differences in lighting.

First give every candidate a whole-number score. Candidates may share a score.
1: a different kind of room altogether
2: the layout is largely wrong
3: roughly alike, but organised differently in key respects
4: mostly right, with local errors
5: very close to the reference

Then rank the candidates, with 1 for the best. No two may share a rank. Break a tie by your own view, and \
leave the scores as they are.

Reply with a JSON list and nothing else, one item for each candidate:
[{{"image_id": "<id>", "{SCORE_KEY}": <score>, "rank": <rank>}}]"""

_USER = "The reference comes first, then the candidates {}. Give one item for each candidate."

_ABOUT_BOXES = """

The candidates are diagrams. Each shows the room from the reference's camera and from above. Green \
outlines are the true objects. Solid boxes are the candidate's: blue if paired with a true object, red if \
not. A short tick marks an object's front. The better the solid boxes fill the green outlines, the closer \
the layout."""


class Verdict(NamedTuple):
    score: int
    rank: int


def shuffled(models: Sequence[str], scene_id: str, base_seed: int) -> list[str]:
    """The order in which a scene's candidates are shown, as in the authors' revised judge."""
    order = list(models)
    digest = hashlib.sha256(f"{base_seed}:{scene_id}".encode()).hexdigest()
    random.Random(int(digest[:8], 16)).shuffle(order)
    return order


def read_verdicts(reply: str, ids: Sequence[str]) -> list[Verdict] | None:
    """One for each id, in their order, from the reply's first list. A rank may contradict the scores."""
    try:
        entries, _ = json.JSONDecoder().raw_decode(reply, reply.index("["))
        by_id = {
            entry["image_id"]: Verdict(_whole(entry[SCORE_KEY]), _whole(entry["rank"])) for entry in entries
        }
        verdicts = [by_id[image_id] for image_id in ids]
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None
    is_ranking = sorted(verdict.rank for verdict in verdicts) == list(range(1, len(ids) + 1))
    in_scale = all(1 <= verdict.score <= 5 for verdict in verdicts)
    return verdicts if len(entries) == len(ids) and is_ranking and in_scale else None


def _whole(value: Any) -> int:
    if isinstance(value, bool) or value != int(value):
        raise ValueError(value)
    return int(value)


# Asking, and adding up.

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
    order = shuffled(lineup.models, scene_id, seed)
    ids = [f"image_{number}" for number in range(1, len(candidates) + 1)]
    images = (reference, *(candidates[lineup.models.index(name)] for name in order))
    sizes = [4 * math.ceil(image.path().stat().st_size / 3) for image in images]
    if max(sizes) > MAX_IMAGE_BYTES or sum(sizes) > MAX_REQUEST_BYTES:
        return Round(scene_id, repeat, order, error="its pictures exceed 5 MiB each or 31 MiB together")
    system = _SYSTEM + _ABOUT_BOXES if lineup.renderer.startswith("boxes") else _SYSTEM
    answer = await client.ask(
        Prompt(_USER.format(", ".join(ids)), images, system),
        partial(read_verdicts, ids=ids),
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
    metrics = (
        Metric.mean("mean_score", scale=1, bounds=(1, 5)),
        Metric.mean("mean_rank", scale=1, bounds=(1, len(models))),
        Metric.mean("top1"),
    )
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
        table[name] = estimate(metrics, rows, list(by_scene))
    order = sorted(
        table, key=lambda n: (-(table[n]["mean_score"].value or 0), table[n]["mean_rank"].value or 0)
    )
    return {name: table[name] for name in order}
