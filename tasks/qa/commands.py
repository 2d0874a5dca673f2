"""``spatial-evals real3dqa``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.result import Result
from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.output import counts, interval, number, print_json, print_table, with_interval
from spatial_evals.errors import InputError, OptionError, examples, inform
from spatial_evals.evaluation import Evaluation, evaluation_of
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.inputs import open_inputs
from spatial_evals.scorers.differences import Difference, difference
from spatial_evals.scoring import main_metrics, read_run
from spatial_evals.tasks.qa.real3dqa import SQA3D, originals

_REAL3DQA = "real3dqa"


@evaluation_command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("--export", type=PATH, metavar="FILE", help="Take the options and the items of this export.")
@json_flag
def real3dqa(files: Sequence[Path], export: Path | None, as_json: bool, options: dict[str, Any]) -> None:
    """Score a model's SQA3D test answers on all the questions and on Real-3DQA's, and give the drop.

    FILE holds predictions, or is a result file or a host's log. The flags of `score` apply to both sides.
    """
    if options.get("inline_references"):
        raise OptionError("The drop needs both data sets' own questions. Leave out --inline-references.")
    evaluation, run = read_run(SQA3D, open_inputs(files), options | {"export": export})
    whole, part = _both(evaluation, run)
    drops = _drops(whole, part, list(whole.metrics) if as_json else main_metrics(evaluation))
    inform(*dict.fromkeys([*whole.warnings_beside(drops), *part.warnings_beside(drops)]))
    if as_json:
        gaps = {name: {k: v for k, v in asdict(gap).items() if k != "p_value"} for name, gap in drops.items()}
        print_json({SQA3D: whole.to_dict(), _REAL3DQA: part.to_dict(), "drop": gaps})
        return
    rows = []
    for name, gap in drops.items():
        scores = [*with_interval(whole.metrics[name]), *with_interval(part.metrics[name])]
        rows.append([name, *scores, number(gap.value), interval(gap)])
    print_table(["metric", *(c for side in (SQA3D, _REAL3DQA, "drop") for c in (side, "95% interval"))], rows)
    for report in (whole, part):
        click.echo(f"\n{report.benchmark}: {counts(report.counts)}\nSignature: {report.signature}")


def _both(sqa3d: Evaluation, run: Run) -> tuple[Report, Report]:
    """The same replies under the same rules, each side against its own references."""
    subset = evaluation_of(_REAL3DQA, sqa3d.options)
    found = originals(subset.items, sqa3d.items_by_id.values())
    if strangers := [item.id for item in subset.items if item.id not in found]:
        raise InputError(
            f"{len(strangers):,} of {len(subset.items):,} questions of {subset.label} are not in "
            f"{sqa3d.label} with their scene and situation: {examples(strangers)}. Check the files."
        )
    _require_all(sqa3d, run, [item.id for item in found.values()])
    whole = sqa3d.score(run)
    # With any verdicts and readings, so that no model is asked twice.
    given = {item.id: item.prediction.as_reply() for item in whole.items}
    replies = [replace(given[original.id], id=key) for key, original in found.items()]
    # Its signature says how the model was really asked, which was as in SQA3D.
    own = replace(run, asked=list(found), replies=replies, recorded=whole.signature_fields, unknown=0)
    return whole, subset.score(own)


def _require_all(sqa3d: Evaluation, run: Run, subset: Sequence[str]) -> None:
    """A drop between other sets of questions is not the paper's, and may be of any size."""
    answered = {reply.id for reply in run.replies}.intersection(run.asked) - sqa3d.left_out
    wanted = sorted((sqa3d.items_by_id.keys() - sqa3d.left_out).union(subset))
    if lacking := [key for key in wanted if key not in answered]:
        raise InputError(
            f"The drop needs a reply to every question of {sqa3d.label}, and {len(lacking):,} of "
            f"{len(wanted):,} have none: {examples(lacking)}. Of Real-3DQA's {len(subset):,}, "
            f"{sum(key not in answered for key in subset):,} have none. Ask the rest, or score one "
            "side alone with `spatial-evals score`."
        )


def _drops(whole: Report, part: Report, metrics: Sequence[str]) -> dict[str, Difference]:
    """Both sides are resampled by the same scenes, as one's questions are among the other's."""
    first, second = (Result(report.benchmark, report) for report in (whole, part))
    pairs = {name: (first.score(name), second.score(name)) for name in metrics}
    return {name: difference(one, other) for name, (one, other) in pairs.items() if one and other}
