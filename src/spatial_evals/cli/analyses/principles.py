"""`principles`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from spatial_evals.analysis.audit.principles import audit_questions, check_audit
from spatial_evals.cli.arguments import PATH, evaluation_command, json_flag
from spatial_evals.cli.output import print_json, print_report
from spatial_evals.errors import warn_once
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.files.writing import to_json, write_text
from spatial_evals.judge.options import JudgeOptions
from spatial_evals.options import take
from spatial_evals.records import Item
from spatial_evals.signature import short_hash


@evaluation_command()
@click.argument("name")
@click.option("--judge", metavar="MODEL", help="An Inspect model that takes images, such as openai/gpt-4o.")
@click.option("--limit", type=click.IntRange(1), help="Only the first so many items.")
@click.option("--sample", type=click.IntRange(1), help="Only so many items, drawn at random by --seed.")
@click.option("-o", "--output", type=PATH, help="Write each item's verdicts here, as JSON Lines.")
@json_flag
def principles(
    name: str,
    judge: str | None,
    limit: int | None,
    sample: int | None,
    output: Path | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Have a judge model decide which questions of the benchmark NAME need 3D.

    It passes or fails each on three principles: a complex asset, a focus on fine structure, and an answer
    that general knowledge does not give. It sees the question, the answer and a rendering.
    """
    judging = take(JudgeOptions, options | {"judge": judge})
    rendered = [context for context in ("image", "bev") if context in load_catalogue().entry(name).contexts]
    own = {key: value for key, value in options.items() if key not in JudgeOptions.model_fields}
    evaluation = Evaluation(name, **{"context": next(iter(rendered), None)} | own)
    items = _drawn(evaluation.items[:limit], sample, evaluation.settings.seed)
    check_audit(evaluation, items, judging)
    click.echo(f"Asking {judge} about {len(items):,} items. Cached verdicts need no request.", err=True)
    report = audit_questions(evaluation, items, judging)
    report = replace(report, counts={key: report.counts[key] for key in ("items", "judge_failures")})
    warn_once(*report.warnings)
    if output:
        records = (
            {"id": i.id, "scene_id": i.scene_id, **(i.prediction.judgement or {})} for i in report.items
        )
        write_text(output, "".join(f"{to_json(record)}\n" for record in records))
    if as_json:
        print_json({key: value for key, value in report.to_dict().items() if key != "protocol"})
    else:
        print_report(report)


def _drawn(items: Sequence[Item], count: int | None, seed: int) -> list[Item]:
    """A larger sample holds a smaller one, so its verdicts are already cached."""
    chosen = set(sorted((item.id for item in items), key=lambda key: short_hash([str(seed), key]))[:count])
    return [item for item in items if item.id in chosen]
