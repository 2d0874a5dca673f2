"""`audit`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.audit import findings as auditing
from spatial_evals.analysis.audit.findings import BLIND, PRIOR, SCENE, SWAPPED, Findings
from spatial_evals.analysis.audit.runs import DEFAULT_RENDERED, assign_roles, plan, prior_report
from spatial_evals.analysis.pairing import Aligned, align
from spatial_evals.asking.launch import Launch, run_in_host
from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.launching import launch_flags, launch_from
from spatial_evals.cli.loading import intersect_flag, reports_in
from spatial_evals.cli.output import interval, number, p_value, print_json, print_table
from spatial_evals.data.catalogue import load_catalogue
from spatial_evals.errors import OptionError, warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import Shapes, choose
from spatial_evals.report import Report
from spatial_evals.scorers.differences import Difference
from spatial_evals.scoring import load_report

_RENDERED = "rendered"


@evaluation_command()
@click.argument("name")
@click.argument("files", metavar="[RESULT]...", nargs=-1, type=PATH)
@launch_flags
@click.option("--images", is_flag=True, help="The model sees images: also run bev and multiview.")
@click.option(
    "--render",
    "renders",
    multiple=True,
    metavar="CONTEXT",
    help="Run this rendered context instead. Repeats.",
)
@click.option("--blind", type=PATH, help="A finished result without the scene.")
@click.option("--swapped", type=PATH, help="A finished result with another scene.")
@click.option("--rendered", type=PATH, help="A finished result from pictures.")
@click.option("--metric", help="The metric to judge by; by default the benchmark's headline.")
@click.option("--dry-run", is_flag=True, help="Only state the number of requests.")
@intersect_flag
@json_flag
def audit(
    name: str,
    files: Sequence[Path],
    images: bool,
    renders: Sequence[str],
    blind: Path | None,
    swapped: Path | None,
    rendered: Path | None,
    metric: str | None,
    dry_run: bool,
    intersect: bool,
    as_json: bool,
    options: dict[str, Any],
    **flags: Any,
) -> None:
    """Find out whether a model uses the 3D scene of the benchmark NAME.

    With --model it runs the scene and its controls; run it again to resume. Finished result files and
    logs take the place of runs, each by its context.
    """
    entry, launch = load_catalogue().entry(name), launch_from(**flags)
    flagged = {
        role: str(path) for role, path in ((BLIND, blind), (SWAPPED, swapped), (_RENDERED, rendered)) if path
    }
    if launch is None and (dry_run or not (files or flagged)):
        raise OptionError("Give --model to run an audit, or finished results to audit.")
    shapes = Evaluation(name).shapes
    scoring = {k: value for k, value in options.items() if launch is None or Shapes.PROMPT not in shapes(k)}
    loaded = {label: load_report(label, benchmark=name, **scoring) for label in flagged.values()}
    for path in files:
        loaded |= reports_in(path, name, **scoring)
    labels = assign_roles(loaded, flagged)
    reports = {role: loaded[label] for role, label in labels.items()}

    if launch:
        if images and not renders:
            renders = [context for context in DEFAULT_RENDERED if context in entry.contexts]
        wanted = {role: run for role, run in plan(name, options, renders).items() if role not in reports}
        for evaluation in wanted.values() if metric else ():
            choose("metric", str(metric), [known.name for known in evaluation.metrics], evaluation.label)
        requests = {role: launch.requests(evaluation) for role, evaluation in wanted.items()}
        _announce(launch, requests)
        if dry_run:
            if as_json:
                print_json({"benchmark": name, "requests": requests})
            return
        for role, log in zip(wanted, run_in_host(list(wanted.values()), launch), strict=True):
            labels[role], reports[role] = str(log), load_report(log, data_dir=options.get("data_dir"))

    runs = _aligned_runs(reports, labels, intersect, options.get("data_dir"))
    findings = auditing.audit(runs, metric)
    if as_json:
        print_json(_document(name, runs, findings))
    else:
        _print(runs, findings)


def _announce(launch: Launch, requests: Mapping[str, int]) -> None:
    parts = ", ".join(f"{role} {count:,}" for role, count in requests.items())
    click.echo(
        f"This audit sends {sum(requests.values()):,} requests to {launch.model} ({parts}), "
        f"less any already answered in {launch.log_dir}.",
        err=True,
    )


def _aligned_runs(
    reports: dict[str, Report], labels: dict[str, str], intersect: bool, data_dir: str | None
) -> dict[str, Aligned]:
    main = next(
        (role for role in (SCENE, *reports) if role in reports and role not in (BLIND, SWAPPED)), None
    )
    if main is None:
        raise OptionError("These are all controls. Also give a result in which the model had the scene.")
    _warn_of_unfair_controls(reports, main)
    reports = {main: reports[main]} | reports
    if prior := prior_report(reports[main], data_dir or reports[main].options.get("data_dir")):
        reports[PRIOR], labels[PRIOR] = prior, "the text prior"
    aligned = align(
        {f"{labels[role]} ({role})": report for role, report in reports.items()}, intersect, data_dir
    )
    return {role: replace(run, label=labels[role]) for role, run in zip(reports, aligned, strict=True)}


def _warn_of_unfair_controls(reports: Mapping[str, Report], main: str) -> None:
    for role, report in reports.items():
        pair = (reports[main], report)
        facts = {name: {r.signature_fields.get(name) for r in pair} for name in ("protocol", "extract")}
        if role in (BLIND, SWAPPED):
            facts["model"] = {r.model for r in pair}
        for name, values in facts.items():
            if len(known := sorted(filter(None, values))) > 1:
                warn_once(f"The {main} and {role} runs also differ in their {name}: {' and '.join(known)}.")
        if lost := report.counts.get("missing", 0) + report.counts.get("unparsed", 0):
            warn_once(f"In the {role} run, {lost:,} items have no answer.")


def _document(benchmark: str, runs: Mapping[str, Aligned], findings: Findings) -> dict[str, Any]:
    first = next(iter(runs.values()))
    described = {
        role: {"source": run.label, "model": run.report.model, "signature": run.report.signature}
        for role, run in runs.items()
    }
    split, items = first.report.options["split"], len(first.items)
    return {"benchmark": benchmark, "split": split, "items": items, "runs": described, **asdict(findings)}


def _print(runs: Mapping[str, Aligned], findings: Findings) -> None:
    rows = [
        [_name(role, runs[role]), number(score.value), interval(score)]
        for role, score in findings.scores.items()
    ]
    print_table(["input", findings.metric, "95% interval"], rows)

    gaps: dict[str, Difference | None] = {
        f"gain over {_name(role, runs[role])}": gain for role, gain in findings.gains.items()
    }
    gaps |= {f"{role} minus 3D input (2D-Cheating gap)": gap for role, gap in findings.rendered_gap.items()}
    gaps["viewer=relative minus viewer=pose"] = findings.relative_over_pose
    rows = [
        [label, number(gap.value, signed=True), interval(gap, signed=True), p_value(gap.p_value)]
        for label, gap in gaps.items()
        if gap
    ]
    rotation = findings.rotation or {}
    shares = {
        "right answers that blind also gets, %": findings.blind_share,
        "right at all four headings, %": rotation.get("p4"),
        "  by chance at this accuracy": rotation.get("p4_by_chance"),
        "  beyond chance": rotation.get("p4_over_chance"),
        "one answer at all four headings, %": rotation.get("same_answer"),
    }
    rows += [[label, number(share.value), interval(share), ""] for label, share in shares.items() if share]
    if rows:
        click.echo()
        print_table(["finding", "value", "95% interval", "p"], rows)
    click.echo(f"\n{findings.conclusion}")


def _name(role: str, run: Aligned) -> str:
    if role == SCENE:
        return str(run.report.options["context"])
    return {
        PRIOR: "text prior",
        auditing.POSE: "graph, viewer=pose",
        auditing.RELATIVE: "graph, viewer=relative",
    }.get(role, role)
