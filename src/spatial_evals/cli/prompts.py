"""`show` and `export`."""

from __future__ import annotations

import gzip
import hashlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.output import print_json
from spatial_evals.controls import names_scene, opaque_id
from spatial_evals.errors import OptionError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.context import Context
from spatial_evals.files.writing import atomic, to_json
from spatial_evals.progress import tracked
from spatial_evals.records import Asset, Item, Question
from spatial_evals.signature import short_hash


@evaluation_command()
@click.argument("name")
@click.argument("item_id", metavar="[ID]", required=False)
@json_flag
def show(name: str, item_id: str | None, as_json: bool, options: dict[str, Any]) -> None:
    """Print the prompt of the item ID, by default the first, exactly as the model gets it."""
    evaluation = Evaluation(name, **options)
    item = evaluation.items[0] if item_id is None else evaluation.items_by_id.get(item_id)
    if item is None:
        split, example = evaluation.settings.split, evaluation.items[0].id
        raise OptionError(f"{name} {split} has no item {item_id!r}. Its ids look like {example}.")
    if item.id in evaluation.left_out:
        raise OptionError(
            f"The control {evaluation.settings.control} leaves out {item.id}. "
            f"Choose an item that it takes, such as {evaluation.items[0].id}."
        )
    evaluation.check_prompts([item])
    record = _record(evaluation, item, lambda asset: asset.path())
    if as_json:
        print_json(record)
        return
    for path in record["images"]:
        click.echo(f"Image: {path}", err=True)
    click.echo(record["prompt"])


@evaluation_command()
@click.argument("name")
@click.option("-o", "--output", type=PATH, required=True, help="The JSON Lines file to write.")
@click.option("--limit", type=click.IntRange(1), help="Only the first so many items.")
@json_flag
def export(name: str, output: Path, limit: int | None, as_json: bool, options: dict[str, Any]) -> None:
    """Write the prompts of the benchmark NAME as JSON Lines. Pictures and clouds go in folders beside it."""
    evaluation = Evaluation(name, **options)
    items = evaluation.items[:limit]
    evaluation.check_prompts(items)
    if evaluation.control and not evaluation.settings.opaque_ids:
        _warn_of_telling_ids(items)
    copy = cache(partial(_copy, output.absolute().with_name(f"{output.stem}_images")))
    clouds = _CloudFolder(output.absolute().with_name(f"{output.stem}_points"), evaluation.asking_context)
    with atomic(output) as raw, gzip.open(raw, "wb") if output.suffix == ".gz" else nullcontext(raw) as file:
        evaluation.prepare(items)
        for item in tracked(items, "Exporting"):
            record = _record(evaluation, item, copy)
            if evaluation.asking_context.sends_points:
                record["points"] = str(clouds.write(evaluation.shown.show(item.question)))
            file.write(to_json(record).encode() + b"\n")
    if as_json:
        print_json(
            {"benchmark": name, "items": len(items), "output": str(output), "options": evaluation.options}
        )
    else:
        click.echo(f"Wrote {len(items):,} prompts to {output}.", err=True)


def _warn_of_telling_ids(items: Sequence[Item]) -> None:
    if telling := next((item for item in items if names_scene(item.id, item.scene_id)), None):
        warn_once(
            f"Ids such as {telling.id} name the true scan. If the model finds its scan by the id, it will "
            "not see the control: --opaque-ids hides the name, and `score` and `audit` read those ids too."
        )


def _copy(folder: Path, picture: Asset) -> Path:
    """A copy of the picture, so that an export outlives the cache."""
    source = picture.path()
    target = folder / f"{short_hash([picture.key], 16)}{source.suffix}"
    with atomic(target) as file:
        file.write(source.read_bytes())
    return target


class _CloudFolder:
    """Each distinct cloud as one NPY file, named after its content."""

    def __init__(self, folder: Path, context: Context):
        self._folder, self._context = folder, context
        self._written: set[Path] = set()

    def write(self, question: Question) -> Path:
        cloud = np.ascontiguousarray(self._context.points(question))
        target = self._folder / f"{hashlib.sha256(cloud.data).hexdigest()[:16]}.npy"
        if target not in self._written:
            with atomic(target) as file:
                np.save(file, cloud)
            self._written.add(target)
        return target


def _record(evaluation: Evaluation, item: Item, locate: Callable[[Asset], Path]) -> dict[str, Any]:
    prompt, scenes = evaluation.prompt(item), evaluation.shown
    question = scenes.show(evaluation.question(item))
    hides_ids = evaluation.settings.opaque_ids
    record: dict[str, Any] = {
        "id": opaque_id(item.id) if hides_ids else item.id,
        "scene_id": question.scene_id,
        "question": question.text,
        "situation": question.situation,
        "prompt": prompt.full_text,
        "images": [str(locate(asset)) for asset in prompt.images],
    }
    if prompt.system:
        record |= {"system": prompt.system, "user": prompt.text}
    if question.pose and scenes.has(question.scene_id) and (pose := scenes.pose(question)):
        record["pose"] = {"x": pose.x, "y": pose.y, "heading_deg": pose.heading_deg}
    if subject := question.subject:
        record["subject"] = {"id": subject.id, "center": subject.center, "size": subject.size}
    if item.group is not None:
        is_telling = item.scene_id in item.group or names_scene(item.group, item.scene_id)
        is_hidden = hides_ids or (is_telling and evaluation.control is not None)
        record["group"] = short_hash([item.group], 12) if is_hidden else item.group
    return record
