"""`include-path`."""

from __future__ import annotations

import click

from spatial_evals.plugins.hosts.lm_eval.discovery import task_folder


@click.command("include-path")
def include_path() -> None:
    """Print the folder to give lm-eval's --include_path where the start-up hook does not run."""
    click.echo(task_folder())
