"""Flags that the subcommands share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.errors import OptionError
from spatial_evals.options import Settings

PATH = click.Path(path_type=Path)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead of tables.")


class EvaluationCommand(click.Command):
    """A command that takes any evaluation option as ``--name value`` and gets them all as ``options``."""

    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.epilog = self.epilog or (
            "The options of the benchmark and its context are flags too, as in --viewer relative. "
            "`spatial-evals list NAME` shows them."
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_options(ctx, formatter)
        own = {parameter.name for parameter in self.params}
        fields = {name: field for name, field in Settings.model_fields.items() if name not in own}
        with formatter.section("Evaluation options"):
            formatter.write_dl(
                [(f"{flag(name)} VALUE", field.description or "") for name, field in fields.items()]
            )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {
            name: not parameter.is_flag
            for parameter in self.get_params(ctx)
            if isinstance(parameter, click.Option)
            for name in (*parameter.opts, *parameter.secondary_opts)
        }
        own, options = _split(args, flags)
        rest = super().parse_args(ctx, own)
        ctx.params["options"] = options
        return rest


def evaluation_command(name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    return click.command(name, cls=EvaluationCommand)


def refuse_overwriting(output: Path | None, inputs: Sequence[Path]) -> None:
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise OptionError(f"-o would overwrite {output}, which is an input. Choose another name.")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _split(args: Sequence[str], takes_value: dict[str, bool]) -> tuple[list[str], dict[str, Any]]:
    """Part the command's own arguments from evaluation options. ``--name`` alone is yes, ``--no-name`` no."""
    own: list[str] = []
    options: dict[str, Any] = {}
    rest = list(reversed(args))
    while rest:
        word = rest.pop()
        name, equals, value = word.partition("=")
        if word == "--":
            return [*own, word, *reversed(rest)], options
        if name in takes_value or not word.startswith("--"):
            own.append(word)
            if takes_value.get(word) and rest:
                own.append(rest.pop())
            continue
        key = name[2:].replace("-", "_")
        if not equals and key.startswith("no_"):
            key, value = key[3:], "false"
        elif not equals:
            has_value = rest and not rest[-1].startswith("--") and rest[-1] not in takes_value
            value = rest.pop() if has_value else "" if key in Settings.model_fields else "true"
        if not value and key in Settings.model_fields:  # as from a shell variable that is not set
            raise OptionError(f"{name} needs a value. Give one, or leave the flag out.")
        if options.setdefault(key, value) != value:
            raise OptionError(f"{name} is given twice, as {options[key]!r} and {value!r}. Give it once.")
    return own, options
