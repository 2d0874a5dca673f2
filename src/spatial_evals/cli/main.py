"""The command's entry point. Each subcommand is imported only when it runs."""

from __future__ import annotations

import gc
import logging
import os
import sys
from pkgutil import resolve_name
from typing import Any

import click

from spatial_evals import __version__
from spatial_evals.errors import SpatialEvalsError, logger
from spatial_evals.garbage import rare_collections

# The summaries stand here so that --help imports nothing.
_COMMANDS = {
    "list": ("cli.listing:list_benchmarks", "List the benchmarks, their contexts and whether data is ready."),
    "fetch": ("cli.fetch:fetch", "Download annotations or scenes."),
    "check": ("cli.check:check", "Name everything that a run would lack."),
    "show": ("cli.prompts:show", "Print one prompt exactly as the model gets it."),
    "export": ("cli.prompts:export", "Write all prompts for a model outside the hosts."),
    "render": ("cli.render:render", "Draw a scene, a mesh or a point cloud."),
    "score": ("cli.score:score", "Score prediction files or host logs."),
    "compare": ("cli.analyses.compare:compare", "Paired differences between results, or a leaderboard."),
    "audit": ("cli.analyses.audit:audit", "Find out whether a model uses the 3D scene."),
    "debias": ("cli.analyses.debias:debias", "List the items that need the scene."),
    "oracle": ("cli.analyses.oracle:oracle", "Best-of-N over views, with its controls."),
    "principles": ("cli.analyses.principles:principles", "Have a judge model audit a benchmark's questions."),
    "correlate": ("cli.analyses.correlate:correlate", "Rank correlation between a metric and your ratings."),
    "report": ("cli.analyses.report:report", "Write an HTML report, or Markdown, CSV or LaTeX tables."),
    "ideal": ("tasks.ideal.commands:ideal", "IDEAL-Bench's perceptual protocol, and fresh scenes for it."),
    "attention": ("cli.analyses.attention:attention", "Attention to sink and target tokens, layer by layer."),
    "logit-lens": ("cli.analyses.attention:logit_lens", "The best token at each layer and position."),
    "capture": ("cli.analyses.capture:capture", "Record a Hugging Face model's attention on scene graphs."),
    "include-path": ("cli.listing:include_path", "Print the task folder for lm-eval's --include_path."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. Choose from: {', '.join(_COMMANDS)}.")
        return resolve_name(f"spatial_evals.{_COMMANDS[cmd_name][0]}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("Warning: %(message)s"))
        logger.addHandler(handler)
        logger.propagate = False
        try:
            return super().invoke(ctx)
        except SpatialEvalsError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)
        finally:
            logger.removeHandler(handler)
            logger.propagate = True


@click.group("spatial-evals", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """3D-scene benchmarks for lm-evaluation-harness and Inspect."""


def main() -> None:
    # The arrays here are small: BLAS threads would spend more time spinning than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")  # a reply may hold text that the terminal cannot encode
    with rare_collections():
        try:
            cli(prog_name="spatial-evals")
        finally:
            gc.freeze()
