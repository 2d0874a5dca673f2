"""The command's entry point. Each subcommand is imported only when it runs."""

from __future__ import annotations

import atexit
import gc
import logging
import os
import sys
from typing import Any

import click

from spatial_evals import __version__
from spatial_evals.errors import SpatialEvalsError, logger, own_warnings, warn_once
from spatial_evals.extend import extensions
from spatial_evals.files.writing import NO_ROOM


def _commands() -> dict[str, tuple[Any, str, str]]:
    commands = {}
    for name, given in extensions.supplied("commands").items():
        match given:
            case (click.Command() | str() as target, str(summary)):
                commands[name] = (target, summary, "From plugins")
            case (click.Command() | str() as target, str(summary), str(heading)):
                commands[name] = (target, summary, heading)
            case _:
                warn_once(f"A plugin's command {name!r} is skipped: give a click command and its summary.")
    return commands


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_commands())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        commands = _commands()
        if cmd_name not in commands:
            ctx.fail(f"No such command {cmd_name!r}. Choose from: {', '.join(commands)}.")
        target = commands[cmd_name][0]
        return extensions.load_object(target, cmd_name) if isinstance(target, str) else target

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, (_, summary, heading) in _commands().items():
            sections.setdefault(heading, []).append((name, summary))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("Warning: %(message)s"))
        logger.addHandler(handler)
        logger.propagate = False
        try:
            with own_warnings():
                return super().invoke(ctx)
        except SpatialEvalsError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)
        except OSError as error:  # a write that no file of ours is named for, as to standard output
            if error.errno not in NO_ROOM:
                raise
            click.echo(f"Error: Cannot write {error.filename or 'the output'}: {error.strerror}.", err=True)
            ctx.exit(2)
        finally:
            logger.removeHandler(handler)
            logger.propagate = True


@click.group("spatial-evals", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """3D-scene benchmarks for lm-evaluation-harness and Inspect.

    \b
    Run a model in either of those, then bring its logs here:
      lm_eval --tasks twins --model ... --log_samples --output_path logs
      inspect eval spatial_evals/twins --model ... --log-dir logs
      spatial-evals report logs -o report.html
    """


def main() -> None:
    # The arrays here are small: BLAS threads would spend more time spinning than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")  # a reply may hold text that the terminal cannot encode
    if sys.argv[1:2] in (["score"], ["diagnose"]):  # many small objects and few cycles, kept to the end
        gc.set_threshold(3_000_000)
        atexit.register(gc.freeze)  # spares a last collection
    try:
        cli(prog_name="spatial-evals")
    finally:
        try:
            if sys.stdout:
                sys.stdout.flush()
        except OSError:  # reported already; Python would try again at its exit, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
