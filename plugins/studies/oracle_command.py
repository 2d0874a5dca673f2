"""`oracle`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from spatial_evals.cli.arguments import evaluation_command, json_flag
from spatial_evals.cli.launching import launch_flags, launch_from
from spatial_evals.cli.output import counts, number, print_json, print_table, with_interval
from spatial_evals.errors import OptionError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.options import choose
from spatial_evals.plugins.studies.oracle import OracleReport, oracle_report, per_item_metrics, read_runs
from spatial_evals.runs.launch import Launch, run_in_host

# The study's views in the order in which it breaks ties, and its sampling.
_VIEWS = {"bird": {"context": "bev"}} | {
    side: {"context": "multiview", "view": side} for side in ("00", "10", "01", "11")
}
_SAMPLES = 20
_TEMPERATURE = 0.8


@evaluation_command()
@click.argument("inputs", metavar="[NAME] [[VIEW=]FILE]...", nargs=-1, required=True)
@click.option("--metric", "metrics", multiple=True, help="A per-item metric. Repeats. By default, all.")
@click.option(
    "--samples",
    type=click.IntRange(1),
    help=f"Samples of each view: {_SAMPLES} from a model, or all that the files have.",
)
@launch_flags
@click.option("--view", "views", multiple=True, help=f"Of {', '.join(_VIEWS)}. Repeats. By default, all.")
@click.option("--temperature", type=click.FloatRange(0, 2), help=f"The model's. By default, {_TEMPERATURE}.")
@click.option("--dry-run", is_flag=True, help="State the number of requests, and stop.")
@json_flag
def oracle(
    inputs: tuple[str, ...],
    metrics: tuple[str, ...],
    samples: int | None,
    views: tuple[str, ...],
    temperature: float | None,
    dry_run: bool,
    as_json: bool,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Best-of-N: the score if each question got its best view, beside k = 1 and a split-half control.

    Give result files or host logs: each context is a view, and epochs or repeated files are its samples.
    Or give a benchmark's NAME and --model, and the study's five views are run through Inspect.
    """
    name = inputs[0] if inputs[0] in load_catalogue().benchmarks else None
    files = [_labelled(text) for text in inputs[bool(name) :]]
    if launch := launch_from(**flags):
        if name is None or files:
            raise OptionError(
                "--model takes a benchmark's name and no files, as in: oracle scanqa --model M."
            )
        temperature = _TEMPERATURE if temperature is None else temperature
        launch = replace(launch, epochs=samples or _SAMPLES, temperature=temperature)
        evaluations = _evaluations(name, views, metrics, options)
        plan = _announce(evaluations, launch)
        if dry_run:
            if as_json:
                print_json(plan)
            return
        files = list(zip(evaluations, run_in_host(list(evaluations.values()), launch), strict=True))
        options = {}  # the logs hold them
    elif not files:
        raise OptionError(f"Give the results of {name}'s views, or a model to ask with --model.")
    elif views or dry_run or temperature is not None or flags["limit"]:
        raise OptionError("--view, --limit, --temperature and --dry-run need --model. Leave them out.")

    report = oracle_report(read_runs(files, name, options), options, samples, metrics)
    warn_once(*report.warnings)
    if as_json:
        print_json(report)
    else:
        _print(report)


def _labelled(text: str) -> tuple[str | None, Path]:
    label, equals, path = text.partition("=")
    return (label, Path(path)) if label and equals and not os.path.lexists(text) else (None, Path(text))


def _evaluations(
    name: str, views: Sequence[str], metrics: Sequence[str], options: dict[str, Any]
) -> dict[str, Evaluation]:
    wanted = dict.fromkeys(view.strip() for text in views for view in text.split(",")) or _VIEWS
    for view in wanted:
        choose("view", view, _VIEWS, "The oracle")
    if len(wanted) < 2:
        raise OptionError(f"The oracle needs at least 2 views. Choose from: {', '.join(_VIEWS)}.")
    if clashes := sorted({"context", "views"} & options.keys()):
        raise OptionError(f"The oracle sets {clashes[0]} itself. Choose its views with --view.")
    evaluations = {view: Evaluation(name, **options, **_VIEWS[view]) for view in wanted}
    per_item_metrics(next(iter(evaluations.values())), metrics)
    return evaluations


def _announce(evaluations: dict[str, Evaluation], launch: Launch) -> dict[str, Any]:
    requests = sum(map(launch.requests, evaluations.values()))
    items = len(next(iter(evaluations.values())).items[: launch.limit])
    click.echo(
        f"{requests:,} requests to {launch.model}: {items:,} items x {len(evaluations)} views x "
        f"{launch.epochs} samples. Those finished under {launch.log_dir} are not repeated.",
        err=True,
    )
    return {"requests": requests, "items": items, "views": list(evaluations), "samples": launch.epochs}


def _print(report: OracleReport) -> None:
    rows = []
    for name, found in report.metrics.items():
        rows += [
            [name, "k = 1", *with_interval(found.k1), "", ""],
            [
                "",
                "split-half",
                *with_interval(found.split_half),
                *with_interval(found.split_half_gain, signed=True),
            ],
            [
                "",
                "Best-of-N",
                *with_interval(found.best_of_n),
                *with_interval(found.best_of_n_gain, signed=True),
            ],
        ]
    headers = ["metric", "estimator", "value", "95% interval", "gain", "95% interval"]
    print_table(headers, rows, text_columns=2)
    click.echo()
    print_table(
        ["each view alone", *report.metrics],
        [
            [view, *(number(found.views[view].value) for found in report.metrics.values())]
            for view in report.views
        ],
    )
    click.echo(f"\n{counts(report.counts)}")
    click.echo("Best-of-N uses the answers and gains from noise alone. Split-half does not gain from noise.")
    click.echo(f"Signature: {report.signature}")
