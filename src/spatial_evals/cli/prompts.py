"""`show` and `export`."""

from __future__ import annotations

import gzip
import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.output import print_json
from spatial_evals.controls import renamed
from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.context import Context
from spatial_evals.files.writing import atomic, to_json
from spatial_evals.progress import tracked
from spatial_evals.records import Asset, Item, Question
from spatial_evals.runs.formats.exported import FIELD, describe_export
from spatial_evals.runs.hidden_ids import hides_ids, is_blind, shown_id
from spatial_evals.runs.launch import refuse_exploring, refuse_likelihood
from spatial_evals.runs.reward import TRAIN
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
    record = _record(evaluation, item, lambda asset: str(asset.path()))
    if as_json:  # for a person, who asks by the item's own id
        print_json(record if evaluation.settings.opaque_ids else record | {"id": item.id})
        return
    for path in record["images"]:
        click.echo(f"Image: {path}", err=True)
    click.echo(record["prompt"])


@evaluation_command()
@click.argument("name")
@click.option("-o", "--output", type=PATH, required=True, help="The JSON Lines file to write.")
@click.option("--limit", type=click.IntRange(1), help="Only this many items, from the first on.")
@click.option("--answers", is_flag=True, help="Add each item's right answers. For train splits only.")
@json_flag
def export(
    name: str, output: Path, limit: int | None, answers: bool, as_json: bool, options: dict[str, Any]
) -> None:
    """Write the prompts of the benchmark NAME as JSON Lines. Pictures and points go in folders beside it."""
    evaluation = Evaluation(name, **options)
    if answers and evaluation.settings.split != TRAIN:
        remedy = "Add --split train" if TRAIN in evaluation.entry.splits else f"{name} has none"
        raise OptionError(
            f"--answers is for train splits, so that no test's answers end up in training data. {remedy}."
        )
    refuse_exploring(evaluation, "An export or a batch file")
    items = evaluation.items[:limit]
    refuse_likelihood(evaluation)
    evaluation.check_prompts(items)
    folder = output.absolute().parent
    copy = cache(partial(_copy, folder, f"{output.stem}_images"))
    clouds = _CloudFolder(folder, f"{output.stem}_points", evaluation.asking_context)
    described = describe_export(evaluation, folder)
    with atomic(output) as raw, gzip.open(raw, "wb") if output.suffix == ".gz" else nullcontext(raw) as file:
        evaluation.prepare(items)
        for item in tracked(items, "Exporting"):
            record = _record(evaluation, item, copy)
            if evaluation.asking_context.sends_points:
                record["points"] = clouds.write(evaluation.shown.show(item.question))
            if answers:
                record["answers"] = list(evaluation.benchmark.right_replies(item))
            file.write(to_json(record | {FIELD: described}).encode() + b"\n")
    if as_json:
        print_json(
            {"benchmark": name, "items": len(items), "output": str(output), "options": evaluation.options}
        )
    else:
        click.echo(f"Wrote {len(items):,} prompts to {output}.", err=True)


def _copy(folder: Path, subfolder: str, picture: Asset) -> str:
    """A copy of the picture, so that an export outlives the cache."""
    source = picture.path()
    name = f"{subfolder}/{short_hash([picture.key], 16)}{source.suffix}"
    with atomic(folder / name) as file:
        file.write(source.read_bytes())
    return name


class _CloudFolder:
    """Each distinct cloud as one NPY file, named after its content."""

    def __init__(self, folder: Path, subfolder: str, context: Context):
        self._folder, self._subfolder, self._context = folder, subfolder, context
        self._written: set[str] = set()

    def write(self, question: Question) -> str:
        cloud = np.ascontiguousarray(self._context.points(question))
        name = f"{self._subfolder}/{hashlib.sha256(cloud.data).hexdigest()[:16]}.npy"
        if name not in self._written:
            with atomic(self._folder / name) as file:  # np.save would not say why a write failed
                np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(cloud))
                file.write(cloud.data)
            self._written.add(name)
        return name


def _record(evaluation: Evaluation, item: Item, locate: Callable[[Asset], str]) -> dict[str, Any]:
    prompt, scenes = evaluation.prompt(item), evaluation.shown
    question = scenes.show(evaluation.question(item))
    if is_blind(evaluation):
        question = renamed(question, "", None)
    record: dict[str, Any] = {
        "id": shown_id(evaluation, item.id),
        "scene_id": question.scene_id,
        "question": question.text,
        "situation": question.situation,
        "prompt": prompt.full_text,
        "images": list(map(locate, prompt.images)),
    }
    if prompt.system:
        record |= {"system": prompt.system, "user": prompt.text}
    if question.pose and scenes.has(question.scene_id) and (pose := scenes.pose(question)):
        record["pose"] = {"x": pose.x, "y": pose.y, "heading_deg": pose.heading_deg}
    if subject := question.subject:
        record["subject"] = {"id": subject.id, "center": subject.center, "size": subject.size}
    if item.group is not None:
        record["group"] = short_hash([item.group], 12) if hides_ids(evaluation) else item.group
    return record
