"""The flags of commands that ask a model through Inspect."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
import yaml

from spatial_evals.cli.arguments import PATH, together
from spatial_evals.errors import OptionError
from spatial_evals.runs.launch import Launch

# The flags that `launch_from` takes. Collect them with **flags.
launch_flags = together(
    click.option("--model", help="An Inspect model, such as openai/gpt-4o or spatial/geometry."),
    click.option("--model-base-url", "base_url", metavar="URL", help="The address of the model's server."),
    click.option(
        "-M",
        "model_args",
        metavar="KEY=VALUE",
        multiple=True,
        help="An argument of the model. Repeatable.",
    ),
    click.option("--limit", type=click.IntRange(1), help="Ask only this many items, from the first on."),
    click.option("--max-tokens", type=click.IntRange(1), help="The most tokens in a reply."),
    click.option("--max-connections", type=click.IntRange(1), help="The most requests at a time."),
    click.option(
        "--log-dir", type=PATH, default=Path("logs"), show_default=True, help="The folder for the logs."
    ),
)


def launch_from(model: str | None, model_args: tuple[str, ...], **flags: Any) -> Launch | None:
    if model is None:
        return None
    return Launch(model, model_args=dict(map(_model_argument, model_args)), **flags)


def _model_argument(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise OptionError(f"-M takes KEY=VALUE, not {text!r}.")
    try:
        return name.replace("-", "_"), yaml.safe_load(value)  # as Inspect reads it
    except yaml.YAMLError:
        return name.replace("-", "_"), value
