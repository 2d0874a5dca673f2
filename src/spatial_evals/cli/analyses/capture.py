"""`capture`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.attention import capture as recording
from spatial_evals.analysis.attention.hf_model import OpenModel
from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.output import print_either
from spatial_evals.errors import OptionError, warn_once
from spatial_evals.evaluation import Evaluation


@evaluation_command()
@click.argument("name")
@click.option("--model", required=True, help="A Hugging Face language model, by name or folder.")
@click.option("-o", "--output", type=PATH, required=True, help="A new folder for the cache.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="The most items.")
@click.option(
    "--max-tokens", type=click.IntRange(1), default=32, show_default=True, help="The longest reply."
)
@click.option("--hidden-states", is_flag=True, help="Also keep what logit-lens needs. They are large.")
@click.option("--device", default="cpu", show_default=True)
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
    items = recording.capturable(evaluation, limit)
    report = recording.capture(evaluation, items, OpenModel(model, device), output, max_tokens, hidden_states)
    warn_once(*report.warnings)
    print_either(
        as_json, report.to_dict(), f"Wrote {len(items):,} cases and their scored replies to {output}."
    )
