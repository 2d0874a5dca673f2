"""`check`."""

from __future__ import annotations

import textwrap
from contextlib import suppress
from typing import Any

import click

from spatial_evals.cli.arguments import evaluation_command, json_flag
from spatial_evals.cli.output import print_either
from spatial_evals.data.offline import without_downloads
from spatial_evals.errors import MissingDataError, SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.runs.cost import Cost, Meter
from spatial_evals.runs.readiness import Readiness, examine

_SCENES_SHOWN, _FILES_SHOWN = 400, 10
_NO_COST = dict.fromkeys(Cost().to_dict())

tokenizer_flag = click.option(
    "--tokenizer",
    metavar="NAME",
    help="Count input tokens exactly, with the tokenizer.json of this Hugging Face model or folder.",
)


@evaluation_command()
@click.argument("name")
@tokenizer_flag
@json_flag
def check(name: str, tokenizer: str | None, as_json: bool, options: dict[str, Any]) -> None:
    """Check that a run of the benchmark NAME has all it needs, and count what it would send.

    Downloads no data and draws nothing.
    """
    evaluation = Evaluation(name, **options)
    meter = Meter(tokenizer)
    found = examine(evaluation)
    costs: list[Cost] = []
    if evaluation.context:  # the prompts may be there before the videos or a judge are
        with suppress(SpatialEvalsError), without_downloads():
            costs.append(meter.cost(evaluation))
    settings = evaluation.settings
    subject = f"{evaluation.entry.name} (split {settings.split}, context {settings.context})"
    document = {"benchmark": name} | _record(found) | (costs[0].to_dict() if costs else _NO_COST)
    notes = list(found.notes)
    for cost in costs:
        longest = f"{'' if tokenizer else 'about '}{cost.longest:,}"
        notes.append(f"A run sends {cost}. The longest prompt has {longest} tokens.")
    print_either(
        as_json, document, "\n".join([f"{subject} is {'not ' if found.problems else ''}ready.", *notes])
    )
    if found.problems:
        lines = [*(f"- {problem}" for problem in found.problems), *_listing(found)]
        raise MissingDataError("a run would lack this:\n" + "\n".join(lines))


def _record(found: Readiness) -> dict[str, Any]:
    return {
        "ready": not found.problems,
        "problems": found.problems,
        "notes": found.notes,
        "missing_scenes": list(found.missing.scenes),
        "missing_files": _files(found),
        "scene_problems": found.missing.scenes,
        "left_out_scenes": found.left_out_scenes,
    }


def _files(found: Readiness) -> list[str]:
    return list(map(str, dict.fromkeys(found.missing.files)))


def _listing(found: Readiness) -> list[str]:
    scenes, files = list(found.missing.scenes), _files(found)
    if not scenes:
        return []
    lines = [f"Scenes that are missing, incomplete or damaged ({len(scenes):,}):"]
    names = " ".join(scenes[:_SCENES_SHOWN])
    lines += textwrap.wrap(names, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    if files:
        lines += [f"Missing files ({len(files):,}):", *(f"  {path}" for path in files[:_FILES_SHOWN])]
    return [*lines, "--json lists them all, with each scene's problem."]
