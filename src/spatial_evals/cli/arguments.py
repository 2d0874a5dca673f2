"""Flags that the subcommands share, and click options made from the option models."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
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
_YES_OR_NO = {"true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0"}  # pydantic's


def option_types(typed: str) -> Iterator[dict[str, Any]]:
    """The fields of each option model, imported only when reached. Those named in ``typed`` come first."""
    yield _types(Settings)
    from spatial_evals.scene.proposals.options import ObjectOptions

    yield _types(ObjectOptions)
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
        return [*super().get_params(ctx), *ctx.meta.get(__name__, {}).values()]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Make a click option for each field that is typed; making them all would import every plugin."""
        options = [option for option in super().get_params(ctx) if isinstance(option, click.Option)]
        own = {name: not one.is_flag for one in options for name in (*one.opts, *one.secondary_opts)}
        words, made = [*args, "--"], ctx.meta.setdefault(__name__, {})
        for index, word in enumerate(args[: words.index("--")]):
            if not word.startswith("--") or own.get(words[index - 1]):
                continue
            spelling, equals, value = word.partition("=")
            name, following = spelling[2:].replace("-", "_"), words[index + 1]
            if flag(name) in own:
                words[index] = flag(name) + equals + value
                continue
            if name.startswith("no_") and not equals:
                name, equals, value = name[3:], "=", "false"
            # Click's optional values would swallow an argument after a switch, and refuse a negative number.
            if self._type_of(name, args, own) in _SWITCHES:
                bare, implied = following.lower() not in _YES_OR_NO, "true"
            else:
                bare = following.startswith("--") or following in own
                implied = "" if name in Settings.model_fields else "true"
            made[name] = _option(name)
            words[index] = made[name].opts[0] + (f"={implied}" if bare and not equals else equals + value)
        ctx.params["options"] = {}
        return super().parse_args(ctx, words[:-1])

    def _type_of(self, name: str, args: Sequence[str], own: Iterable[str]) -> Any:
        known = {option[2:].replace("-", "_") for option in own}
        for types in option_types(" ".join(args)):
            if name in types:
                return types[name]
            known.update(types)
        close = difflib.get_close_matches(name, known - {name}, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise OptionError(
            f"{self.name} has no option {name!r}.{hint} See --help and `spatial-evals list NAME`."
        )


def _option(name: str) -> click.Option:
    """Values stay text: the model that owns the field validates them."""

    def keep(ctx: click.Context, _: click.Parameter, values: tuple[str, ...]) -> None:
        first, *others = dict.fromkeys(values)
        if "" in values and name in Settings.model_fields:  # as from a shell variable that is not set
            raise OptionError(f"{flag(name)} needs a value. Give one, or leave the flag out.")
        if others:
            raise OptionError(f"{flag(name)} is given twice, as {first!r} and {others[0]!r}. Give it once.")
        ctx.params["options"][name] = first

    names = [f"--option:{name}", f"option_{name}"]  # apart from the command's own, which may be called alike
    return click.Option(names, multiple=True, hidden=True, expose_value=False, callback=keep)


evaluation_command = partial(click.command, cls=EvaluationCommand)


def refuse_overwriting(output: Path | None, inputs: Sequence[Path]) -> None:
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise OptionError(f"-o would overwrite {output}, which is an input. Choose another name.")


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
