"""`audit`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.audit import roles
from spatial_evals.analysis.audit.findings import Audit, require_unused
from spatial_evals.analysis.audit.rungs import Evidence
from spatial_evals.auditing.auditor import Auditor
from spatial_evals.auditing.plan import AuditPlan
from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.check import tokenizer_flag
from spatial_evals.cli.launching import launch_flags, launch_from
from spatial_evals.cli.output import p_value, print_json, print_table, with_interval
from spatial_evals.cli.result_flags import intersect_flag
from spatial_evals.errors import OptionError, ServiceError
from spatial_evals.extend.context import boxes_shown
from spatial_evals.runs.cost import Cost, Meter
from spatial_evals.runs.launch import Launch
from spatial_evals.runs.python_model import ModelFile, PythonModel
from spatial_evals.scorers.differences import Difference
from spatial_evals.scorers.resampling import Estimate

_FOR_PYTHON_TOO = ("model", "limit", "log_dir")
_FLOOR = "The blind floor is a model that sees no scene, and is fitted on the answers of another split."
_TWINS = (
    "Twins are two scenes that differ only in where one object is. The lift is 100 if the answers always "
    "follow that object, and 0 if they ignore it."
)


@evaluation_command()
@click.argument("name")
@click.argument("files", metavar="[RESULT]...", nargs=-1, type=PATH)
@launch_flags
@click.option("--batch-size", type=click.IntRange(1), help="Call a Python model with lists of this length.")
@click.option("--budget", type=click.IntRange(1), help="The most requests to send, over all runs.")
@click.option("--images", is_flag=True, help="Also ask with pictures: the contexts bev and multiview.")
@click.option(
    "--render", "renders", multiple=True, metavar="CONTEXT", help="Ask with these pictures. Repeatable."
)
@click.option("--blind", type=PATH, help="A finished run without the scene.")
@click.option("--swapped", type=PATH, help="A finished run with the wrong scene.")
@click.option("--scrambled", type=PATH, help="A finished run with the objects in other places.")
@click.option("--mirrored", type=PATH, help="A finished run with the scene mirrored.")
@click.option("--turned", type=PATH, help="A finished run with the scene turned.")
@click.option("--rendered", type=PATH, help="A finished run with pictures of the scene.")
@click.option("--twins", type=PATH, help="A finished run on twins, which tests the use of geometry.")
@click.option("--twins-turned", type=PATH, help="A finished run on turned twins, which tests stability.")
@click.option("--metric", help="The metric to judge by. By default, the benchmark's main one.")
@click.option("--dry-run", is_flag=True, help="Count the requests, input tokens and images, and stop.")
@tokenizer_flag
@click.option("-o", "--output", type=PATH, help="A folder in which to save each run as a result file.")
@intersect_flag
@json_flag
def audit(
    name: str,
    files: Sequence[Path],
    batch_size: int | None,
    budget: int | None,
    images: bool,
    renders: Sequence[str],
    metric: str | None,
    dry_run: bool,
    tokenizer: str | None,
    output: Path | None,
    intersect: bool,
    as_json: bool,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Find out whether a model uses the objects of the benchmark NAME, and which spatial skills it has.

    --model takes an Inspect model, or a Python function as FILE.py:NAME. It is asked the questions with the
    right scene, with none, and with wrong or altered ones. It is also asked about twins: pairs of scenes that
    differ only in where one object is (--pairs N sets how many). Run the command again to resume.

    A run that is given as a result file, a log or a file of predictions is not made again.
    """
    flagged = {role: flags.pop(role) for role in roles.FLAGGED}
    model = _model(flags, batch_size)
    if dry_run and model is None:
        raise OptionError("--dry-run states what a model would be sent. Give --model.")
    if tokenizer and not dry_run:
        raise OptionError("--tokenizer counts the tokens of a --dry-run. Add that, or leave it out.")
    if output and output.is_file():
        raise OptionError(f"-o takes a folder, and {output} is a file. Choose another name.")
    if output and not dry_run:
        require_unused(output)
    auditor = Auditor(
        name, model, options, files, flagged, renders, images, flags["limit"], budget, metric, intersect
    )
    if model:
        _announce(auditor.plan, flags["model"], flags["log_dir"])
    if dry_run:
        _state_cost(name, auditor.plan, Meter(tokenizer), as_json)
        return
    found = auditor.run()
    if as_json:
        print_json(found.to_dict())
    else:
        _print(found)
    # A script must not take it for a finished audit.
    if found.uses_geometry is None and roles.TWINS in auditor.broken:
        raise ServiceError(
            f"There is no verdict. {' '.join(auditor.broken.values())} Fix that, and run the audit again."
        )
    if output:
        found.save(output)


def _model(flags: dict[str, Any], batch_size: int | None) -> PythonModel | Launch | None:
    if file := flags["model"] and ModelFile.named(flags["model"]):
        parameters = click.get_current_context().command.params
        unused = [p.opts[0] for p in parameters if p.name not in _FOR_PYTHON_TOO and flags.get(p.name or "")]
        if unused:
            raise OptionError(f"{unused[0]} is for Inspect's models. Set it in {file.path.name} instead.")
        return PythonModel(file, batch_size, flags["log_dir"])
    if batch_size:
        raise OptionError("--batch-size is for a Python model, given as --model FILE.py:NAME.")
    return launch_from(**flags)


def _announce(plan: AuditPlan, model: str, log_dir: Path) -> None:
    parts = ", ".join(f"{role} {count:,}" for role, count in plan.requests.items()) or "all runs are finished"
    most = "up to " * any(run.requests > len(run.items) for run in plan.runs.values())
    click.echo(
        f"This audit sends {most}{sum(plan.requests.values()):,} requests to {model} ({parts}). "
        f"It reuses any replies that an unfinished audit left in {log_dir}.",
        err=True,
    )
    for role, reason in plan.skipped.items():
        click.echo(f"It has no {role} run. {reason}", err=True)


def _state_cost(benchmark: str, plan: AuditPlan, meter: Meter, as_json: bool) -> None:
    costs = {role: meter.cost(run.evaluation, run.items) for role, run in plan.runs.items()}
    total = sum(costs.values(), Cost())
    if as_json:
        runs = {role: cost.to_dict() for role, cost in costs.items()}
        details = {"requests": plan.requests, "runs": runs, "skipped": dict(plan.skipped)}
        print_json({"benchmark": benchmark, **total.to_dict(), **details})
        return
    rows = [[role, f"{c.requests:,}", f"{c.input_tokens:,}", f"{c.images:,}"] for role, c in costs.items()]
    print_table(["run", "requests", "input tokens", "images"], rows)
    click.echo(f"\nIn all: {total}.")


def _print(found: Audit) -> None:
    rows = [
        [_name(role, found), *with_interval(score), f"{score.n:,}"] for role, score in found.scores.items()
    ]
    print_table(["input", found.metric, "95% interval", "n"], rows)

    rotation = found.rotation or {}
    asides: dict[str, Difference | Estimate | None] = {
        **{f"{role} minus 3D input (2D-Cheating gap)": gap for role, gap in found.rendered_gap.items()},
        **{f"gain over {role}": found.gains.get(role) for role in roles.ALTERED},
        "mirror lift": found.mirror_lift,
        "viewer=relative minus viewer=pose": found.relative_over_pose,
        "right answers that blind also gets, %": found.blind_share,
        "right at all four headings, %": rotation.get("p4"),
        "  by chance at this accuracy": rotation.get("p4_by_chance"),
        "  beyond chance": rotation.get("p4_over_chance"),
        "one answer at all four headings, %": rotation.get("same_answer"),
    }
    if rows := [_row(Evidence.of(label, value)) for label, value in asides.items() if value]:
        click.echo()
        print_table(["finding", "value", "95% interval", "p"], rows)

    rows = []
    for place, rung in enumerate(found.ladder, 1):
        rows.append([f"{place}. {rung.question}", rung.answer, "", ""])
        rows += [_row(evidence, indent="     ") for evidence in rung.evidence]
    click.echo()
    print_table(["ladder", "value", "95% interval", "p"], rows)
    if roles.PRIOR in found.reports:
        click.echo(_FLOOR)
    if found.twin_lift:
        click.echo(_TWINS)
    for rung in found.ladder:
        if rung.status == "not_tested" and rung.sentence not in found.conclusion:
            click.echo(f"\n{rung.sentence}")
    click.echo(f"\n{found.conclusion}")


def _row(evidence: Evidence, indent: str = "") -> list[str]:
    ends = Estimate(evidence.value, low=evidence.low, high=evidence.high)
    cells = with_interval(ends, evidence.signed)
    return [indent + evidence.label, *cells, p_value(evidence.p_value) if evidence.signed else ""]


def _name(role: str, found: Audit) -> str:
    report = found.reports[role]
    boxes = boxes_shown(report.signature_fields) if role in roles.INPUTS else None
    return {
        roles.SCENE: str(report.options["context"]),
        roles.PRIOR: f"floor: {report.model}",
        roles.MIRRORED: "mirrored (left-or-right questions)",
        roles.POSE: "graph, viewer=pose",
        roles.RELATIVE: "graph, viewer=relative",
    }.get(role, role) + (f", geometry={boxes}" if boxes else "")
