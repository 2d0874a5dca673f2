"""Reading result files: a report with its options and every item, as one JSON document."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from spatial_evals import migrations
from spatial_evals.errors import InputError, on_unexpected_shape
from spatial_evals.files.reading import read_json
from spatial_evals.identity import Identity
from spatial_evals.records import Prediction, Reply
from spatial_evals.report import FORMAT_VERSION, Report, ScoredItem
from spatial_evals.scorers.metric import Metric, Statistics
from spatial_evals.scorers.resampling import Estimate, estimate


def save_result(report: Report, path: Path | str) -> None:
    """The same as ``report.save(path)``."""
    report.save(path)


def is_result(document: Any) -> bool:
    return isinstance(document, dict) and {"format_version", "benchmark", "signature"} <= document.keys()


def load_result(path: Path | str) -> Report:
    """Read a file that ``score -o`` or ``Report.save`` wrote."""
    file = Path(path).expanduser()
    return parse_result(read_json(file), file)


def parse_result(document: Any, path: Path) -> Report:
    remedy = "Write one with `spatial-evals score NAME FILE -o RESULT`."
    if not is_result(document):
        raise InputError(f"{path} is not a result file. {remedy}")
    if document["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {document['format_version']!r}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade spatial-evals."
        )
    damaged = f"{path} is a damaged result file"
    with on_unexpected_shape(lambda error: f"{damaged} ({type(error).__name__}: {error}). {remedy}"):
        document = migrations.with_guarded_headline(migrations.result(document), _mean)
        return Report(
            benchmark=document["benchmark"],
            options={"split": document["split"], "protocol": document["protocol"], **document["options"]},
            signature_fields=dict(document["signature_fields"]),
            counts=dict(document["counts"]),
            metrics=_estimates(document["metrics"]),
            breakdown={
                tag: {value: _estimates(metrics) for value, metrics in parts.items()}
                for tag, parts in document["breakdown"].items()
            },
            warnings=list(document.get("warnings", ())),
            items=[_scored_item(item) for item in document["items"]],
            model=document.get("model"),
            generation=dict(document.get("generation", {})),
            sent=dict(document.get("sent", {})),
            identity=Identity(**document["identity"]),
            notes=list(document.get("notes", ())),
            has_old_intervals=bool(document.get("old_intervals")),
            without_reader=_estimates(document.get("without_reader", {})),
        )


def _mean(name: str, rows: list[Statistics], scene_ids: list[str]) -> dict[str, Any]:
    return asdict(estimate([Metric.mean(name)], rows, scene_ids)[name])


def _estimates(metrics: dict[str, Any]) -> dict[str, Estimate]:
    return {name: Estimate(**fields) for name, fields in metrics.items()}


def _scored_item(item: dict[str, Any]) -> ScoredItem:
    prediction = Prediction(
        str(item["id"]),
        item["status"],
        item["reply"],
        item["answer"],
        tuple(item.get("ranked", ())),
        item.get("judgement"),
        Reply.stored(str(item["id"]), item["reply"], item["call"]) if "call" in item else None,
        item.get("source"),
        item.get("reading"),
    )
    return ScoredItem(
        item["scene_id"], prediction, dict(item["statistics"]), item.get("group"), item.get("tags", {})
    )
