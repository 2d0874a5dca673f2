"""`capture`: recording a model's tensors as it reads scene graphs, in the layout of ScanReQA's caches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.output import print_either
from spatial_evals.errors import OptionError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import atomic
from spatial_evals.plugins.studies.attention.caches import CAPTURED_RESULT
from spatial_evals.plugins.studies.attention.hf_model import OpenModel, Trace
from spatial_evals.progress import tracked
from spatial_evals.records import Hints, Item, Presentation, Reply
from spatial_evals.report import Report
from spatial_evals.results import save_result
from spatial_evals.scene.graph.text import GraphText
from spatial_evals.signature import short_hash

# The objects come in a seeded random order. Otherwise the first slots and the targets could be the same
# objects, and attention to a position could not be told from attention to a thing.


def capturable(evaluation: Evaluation, limit: int) -> list[Item]:
    """The first items whose graph lists an object that they are about."""
    if evaluation.settings.context != "graph":
        raise OptionError(
            f"capture reads scene graphs, and the context is {evaluation.settings.context}. Use graph."
        )
    candidates = [item for item in evaluation.items if item.hints.target_ids][:limit]
    if not candidates:
        raise OptionError(
            f"{evaluation.entry.name} does not say which objects its questions are about. "
            "Use a benchmark that does, such as scanqa or scanreqa_rel."
        )
    evaluation.scenes.require_true_ids(
        "capture finds targets by their true ids", (item.scene_id for item in candidates)
    )
    evaluation.check(candidates)
    items = [
        item for item in candidates if _graph(evaluation, item).spans.keys() & set(item.hints.target_ids)
    ]
    if not items:
        raise OptionError("No graph lists the objects that its question is about. Raise --max-objects.")
    if len(items) < len(candidates):
        warn_once(f"{len(candidates) - len(items):,} items are left out, as their graphs list no target.")
    return items


def record(
    evaluation: Evaluation,
    items: Sequence[Item],
    model: OpenModel,
    folder: Path,
    max_tokens: int,
    keep_states: bool,
) -> Report:
    """Writes a file for each item, and the scored replies."""
    replies = []
    for number, item in enumerate(tracked(items, "Capturing")):
        arrays, trace = _record(evaluation, item, model, max_tokens, keep_states)
        with atomic(folder / f"{number:05d}.npz") as file:
            np.savez(file, **arrays)
        replies.append(Reply(item.id, trace.reply, trace.truncated))
    report = evaluation.report(
        replies, partial=True, recorded={"order": f"shuffled({evaluation.settings.seed})"}
    )
    report = replace(report, model=model.model.name_or_path)
    save_result(report, folder / CAPTURED_RESULT)
    return report


def _graph(evaluation: Evaluation, item: Item, order: Sequence[int] | None = None) -> GraphText:
    context: Any = evaluation.asking_context
    return context.graph_text(item.question, item.hints if context.privileged else Hints(), order)


def _record(
    evaluation: Evaluation, item: Item, model: OpenModel, max_tokens: int, keep_states: bool
) -> tuple[dict[str, Any], Trace]:
    ids = list(_graph(evaluation, item).spans)
    order = sorted(
        ids, key=lambda object_id: short_hash([str(evaluation.settings.seed), item.id, str(object_id)])
    )
    graph = _graph(evaluation, item, order)
    scene = graph.text(evaluation.shown.pose(item.question), evaluation.values["viewer"])
    text = model.chat_text(evaluation.wording.prompt(item.question, Presentation(scene)).full_text)
    trace = model.trace(text, max_tokens, keep_states)

    # A token belongs to the object in whose line it starts.
    characters = text.index(scene) + np.array([graph.spans[object_id] for object_id in order])
    spans = np.searchsorted(trace.offsets[:, 0], characters)
    targets = [object_id for object_id in ids if object_id in item.hints.target_ids]
    original = targets + [object_id for object_id in ids if object_id not in targets]
    fields = {
        "qid": item.id,
        "question": item.question.text,
        "token_idxes": [spans[0, 0], spans[-1, 1], trace.response],
        "slot_spans": spans,
        "obj_ids": targets,
        "selected_obj_ids": original,
        "shuffled_idxes": [original.index(object_id) for object_id in order],
        "output_gt": list(item.references),
        "output_pred": trace.reply,
    }
    arrays = {name: np.array([value]) for name, value in fields.items()}
    arrays["all_attentions"] = trace.attentions[:, None]
    if trace.hidden_states is not None:
        arrays["all_hidden_states"] = trace.hidden_states[:, None]
    return arrays, trace


# The command.


@evaluation_command()
@click.argument("name")
@click.option("--model", required=True, help="A Hugging Face language model, by name or folder.")
@click.option("-o", "--output", type=PATH, required=True, help="A new folder for the cache.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="The most items.")
@click.option(
    "--max-tokens", type=click.IntRange(1), default=32, show_default=True, help="The most tokens in a reply."
)
@click.option("--hidden-states", is_flag=True, help="Also keep the hidden states (large), for logit-lens.")
@click.option("--device", default="cpu", show_default=True, help="The torch device.")
@json_flag
def capture(
    name: str,
    model: str,
    output: Path,
    limit: int,
    max_tokens: int,
    hidden_states: bool,
    device: str,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Record a model's attention as it answers the benchmark NAME from shuffled scene graphs."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise OptionError(f"{output} is not an empty folder, and two caches must not mix. Choose a new one.")
    evaluation = Evaluation(name, **options)
    items = capturable(evaluation, limit)
    report = record(evaluation, items, OpenModel(model, device), output, max_tokens, hidden_states)
    warn_once(*report.warnings)
    print_either(
        as_json, report.to_dict(), f"Wrote {len(items):,} cases and their scored replies to {output}."
    )
