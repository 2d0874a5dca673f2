"""`check`."""

from __future__ import annotations

from typing import Any

import click

from spatial_evals.asking.readiness import examine
from spatial_evals.cli.arguments import evaluation_command, json_flag
from spatial_evals.cli.output import print_json
from spatial_evals.errors import MissingDataError
from spatial_evals.evaluation import Evaluation


@evaluation_command()
@click.argument("name")
@json_flag
def check(name: str, as_json: bool, options: dict[str, Any]) -> None:
    """Name everything that a run of the benchmark NAME would lack. Downloads nothing."""
    evaluation = Evaluation(name, **options)
    found = examine(evaluation)
    settings = evaluation.settings
    subject = f"{evaluation.entry.name} (split {settings.split}, context {settings.context})"
    if as_json:
        print_json(
            {"benchmark": name, "ready": not found.problems, "problems": found.problems, "notes": found.notes}
        )
    else:
        click.echo("\n".join([f"{subject} is {'not ' if found.problems else ''}ready.", *found.notes]))
    if found.problems:
        raise MissingDataError(
            "a run would lack this:\n" + "\n".join(f"- {problem}" for problem in found.problems)
        )
