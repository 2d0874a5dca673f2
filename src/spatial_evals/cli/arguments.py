"""Flags that the subcommands share, and click options made from the option models."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_type_hints

import click

from spatial_evals.errors import OptionError, SpatialEvalsError, warn_once
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import Options, Settings

PATH = click.Path(path_type=Path)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead of tables.")
_SWITCHES = (bool, bool | None)
_YES_OR_NO = ("true", "false", "yes", "no", "on", "off")


class NumberRange(click.FloatRange):
    """Also refuses NaN, which click takes to lie in every range, and infinity."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def together(*flags: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several click options as one decorator."""

    def add(command: Any) -> Any:
        for option in reversed(flags):
            command = option(command)
        return command

    return add


def _option_types(typed: str) -> Iterator[dict[str, Any]]:
    """The fields of each option model, imported only when reached. Those named in ``typed`` come first."""
    yield _types(Settings)
    from spatial_evals.scene.proposals.options import ObjectOptions

    yield _types(ObjectOptions)
    from spatial_evals.judge.options import ReaderOptions

    yield _types(ReaderOptions)
    loaders = [
        (name, partial(extensions.component, kind, name))
        for kind in get_args(extensions.Kind)
        if kind not in ("commands", "model_clients")  # they have no options, and are slow to import
        for name in extensions.component_names(kind)
    ]
    for name, entry in load_catalogue().benchmarks.items():
        loaders.append((name, partial(extensions.load_object, entry.loader, f"the benchmark {name}")))
    for name, load in sorted(loaders, key=lambda loader: loader[0] not in typed):
        try:
            yield _types(getattr(load(), "options_model", Options))
        except SpatialEvalsError as error:
            if name in typed:
                warn_once(f"{error} (skipped)")
    from spatial_evals.runs.inputs import Reading

    yield get_type_hints(Reading)


def _types(model: type[Options]) -> dict[str, Any]:
    return {name: field.annotation for name, field in model.model_fields.items()}


class EvaluationCommand(click.Command):
    """A command that takes the option models' fields as flags, and gets those given as ``options``."""

    help_section: tuple[str, type[Options]] = ("Evaluation options", Settings)

    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.context_settings["token_normalize_func"] = lambda word: word.replace("_", "-")
        self.epilog = self.epilog or (
            "The options of the benchmark and its context are flags too, as in --viewer relative. "
            "`spatial-evals list NAME` shows them."
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_options(ctx, formatter)
        (title, model), own = self.help_section, {parameter.name for parameter in self.params}
        rows = [
            (flag(name) + ("" if field.annotation in _SWITCHES else " VALUE"), field.description or "")
            for name, field in model.model_fields.items()
            if name not in own
        ]
        with formatter.section(title):
            formatter.write_dl(rows)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get(__name__, ())]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Declare the models' fields until all that are typed are known; the rest would cost imports."""
        own = _spellings(super().get_params(ctx))
        words = [word.replace("_", "-") for word in args]
        typed = {word.partition("=")[0] for word in words if word.startswith("--")}
        options: dict[str, click.Option] = {}
        for types in _option_types(" ".join(args)):
            for name, annotation in types.items():
                if flag(name) not in own and flag(name) not in options:
                    options |= {one.opts[0]: one for one in _options(name, annotation in _SWITCHES, words)}
            if typed <= {"--", *own, *options}:
                break
        for word, following in pairwise(words):
            if word in options and options[word].is_flag and following.lower() in _YES_OR_NO:
                example = f"{word.replace('--no-', '--')}={following}"
                raise OptionError(
                    f"{word} is a switch. A switch takes a value only after =, as in {example}."
                )
        ctx.meta[__name__], ctx.params["options"] = list(options.values()), {}
        return super().parse_args(ctx, args)


def _spellings(parameters: Sequence[click.Parameter]) -> set[str]:
    options = (one for one in parameters if isinstance(one, click.Option))
    return {spelling for one in options for spelling in (*one.opts, *one.secondary_opts)}


def _options(name: str, is_switch: bool, words: Sequence[str]) -> list[click.Option]:
    """Values stay text: the model that owns the field validates them."""

    def keep(ctx: click.Context, _: click.Parameter, values: tuple[str, ...]) -> None:
        for value in values:
            is_unset = not value and name in Settings.model_fields  # as from an empty shell variable
            if is_unset or value.partition("=")[0] in _spellings(ctx.command.get_params(ctx)):
                raise OptionError(f"{flag(name)} needs a value. Give one, or leave the flag out.")
            if (first := ctx.params["options"].setdefault(name, value)) != value:
                raise OptionError(f"{flag(name)} is given twice, as {first!r} and {value!r}. Give it once.")

    def option(spelling: str, **kind: Any) -> click.Option:
        names = [flag(spelling), f"option_{spelling}"]  # the command may have a parameter of that name
        return click.Option(names, multiple=True, hidden=True, expose_value=False, callback=keep, **kind)

    if not is_switch:
        return [option(name)]
    # To click an option is a flag or takes a value, never both. So --cot=false is declared as the second.
    on = option(name, is_flag=True, flag_value="true") if flag(name) in words else option(name)
    return [on, option(f"no_{name}", is_flag=True, flag_value="false")]


evaluation_command = partial(click.command, cls=EvaluationCommand)


def refuse_overwriting(output: Path | None, inputs: Sequence[Path]) -> None:
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise OptionError(f"-o would overwrite {output}, which is an input. Choose another name.")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
