"""The report: every score of a run with its interval, and the per-item statistics behind them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from spatial_evals import __version__
from spatial_evals.errors import examples
from spatial_evals.failures import explained
from spatial_evals.files.writing import write_json
from spatial_evals.identity import Identity, identity_of
from spatial_evals.records import Item, Prediction, Walk
from spatial_evals.run import Run
from spatial_evals.scorers.metric import MetricWarning, Scorer, Statistics
from spatial_evals.scorers.resampling import Estimate, estimate
from spatial_evals.signature import format_signature
from spatial_evals.usage import Measured, usage_of

FORMAT_VERSION = 1  # of result files
WALK_COUNTS = ("steps", "pictures", "bad_calls", "out_of_steps")


@dataclass(frozen=True, slots=True)
class ScoredItem:
    """One item of a report, without its question and references."""

    scene_id: str
    prediction: Prediction
    statistics: Statistics
    group: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.prediction.id

    def to_dict(self) -> dict[str, Any]:
        prediction = self.prediction
        optional = {
            "ranked": prediction.ranked,
            "judgement": prediction.judgement,
            "source": prediction.source,
            "reading": prediction.reading,
            "group": self.group,
            "tags": dict(self.tags),
            "call": prediction.call and prediction.call.facts,
        }
        return {
            "id": self.id,
            "scene_id": self.scene_id,
            "status": prediction.status,
            "reply": prediction.reply,
            "answer": prediction.answer,
            "statistics": self.statistics,
            **{key: value for key, value in optional.items() if value},
        }


@dataclass(frozen=True)
class Report:
    """A scored run. Each of ``metrics`` has a ``value``, ``stderr``, ``low``, ``high`` and ``n``."""

    benchmark: str
    options: Mapping[str, Any]
    signature_fields: Mapping[str, str]
    counts: Mapping[str, int]
    metrics: Mapping[str, Estimate]
    breakdown: Mapping[str, Mapping[str, Mapping[str, Estimate]]] = field(
        repr=False
    )  # tag, its value, metric
    warnings: Sequence[str] = ()
    items: Sequence[ScoredItem] = field(default=(), repr=False)
    model: str | None = None
    generation: Mapping[str, Any] = field(default_factory=dict)
    sent: Mapping[str, str] = field(default_factory=dict, repr=False)  # a host's changes to the prompts
    identity: Identity = field(default_factory=Identity, repr=False)  # the model's arguments and address
    notes: Sequence[str] = field(default=(), repr=False)  # those warnings that hold however it is scored
    has_old_intervals: bool = field(default=False, repr=False)  # as 0.2.0 and earlier worked them out
    format: str | None = field(default=None, compare=False)  # of the files that `score` read
    without_reader: Mapping[str, Estimate] = field(default_factory=dict, repr=False)
    """With ``reader``, the metrics as the rules alone give them. The judge is not asked for these."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", identity_of(self.model, self.identity))

    @property
    def signature(self) -> str:
        """The line to quote beside the numbers."""
        return format_signature(self.signature_fields)

    @cached_property
    def usage(self) -> dict[str, Measured]:
        """Those of ``input_tokens``, ``output_tokens``, ``pictures`` and ``seconds`` that were measured.

        Each has a ``mean`` and a ``total`` over the ``n`` items for which it is known.
        """
        return usage_of(item.prediction for item in self.items)

    @property
    def exploring(self) -> dict[str, float]:
        """With the context ``explore``, the means over the items. That of ``out_of_steps`` is a share."""
        walks = _walks([item.prediction for item in self.items])
        return {name: total / len(walks) for name, total in _walk_counts(walks).items()}

    def warnings_beside(self, shown: Collection[str]) -> list[str]:
        """The warnings to print where only these metrics are shown."""
        return [
            w for w in self.warnings if not (isinstance(w, MetricWarning) and w.metrics.isdisjoint(shown))
        ]

    def __getitem__(self, key: str) -> Any:
        """A metric's value by its name, or a part of ``to_dict()`` by its key."""
        return self.metrics[key].value if key in self.metrics else self.to_dict()[key]

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints, but for ``format`` and ``usage``. The same replies give the same."""
        return {
            "benchmark": self.benchmark,
            "split": self.options["split"],
            "protocol": self.options["protocol"],
            "signature": self.signature,
            "counts": dict(self.counts),
            **({"exploring": means} if (means := self.exploring) else {}),
            "metrics": _plain(self.metrics),
            **({"without_reader": _plain(self.without_reader)} if self.without_reader else {}),
            "breakdown": {
                tag: {value: _plain(metrics) for value, metrics in parts.items()}
                for tag, parts in self.breakdown.items()
            },
            "warnings": list(self.warnings),
        }

    def save(self, path: Path | str) -> None:
        """Write a result file, which ``load_result`` and every command read."""
        document = {
            "format_version": FORMAT_VERSION,
            "spatial_evals_version": __version__,
            **self.to_dict(),
            **({"format": self.format} if self.format else {}),
            "usage": self.usage,
            "model": self.model,
            "identity": self.identity,
            "generation": dict(self.generation),
            "notes": list(self.notes),
            **({"old_intervals": True} if self.has_old_intervals else {}),
            **({"sent": dict(self.sent)} if self.sent else {}),
            "options": dict(self.options),
            "signature_fields": list(self.signature_fields.items()),
            "items": [item.to_dict() for item in self.items],
        }
        write_json(Path(path).expanduser(), document)


def _plain(metrics: Mapping[str, Estimate]) -> dict[str, Any]:
    return {name: asdict(score) for name, score in metrics.items()}


def build_report(
    benchmark: str,
    run: Run,
    signature_fields: Mapping[str, str],
    scorers: Sequence[Scorer],
    items: Sequence[Item],
    scored: Sequence[ScoredItem],
) -> Report:
    predictions, rows = [item.prediction for item in scored], [item.statistics for item in scored]
    counts = _count_statuses(predictions) | ({"unknown": run.unknown} if run.unknown else {})
    failures = [found for item in predictions if item.call and (found := item.call.failure)]
    warnings = [
        *run.notes,
        *explained(failures),
        *_status_warnings(counts, run.options.get("extract") == "none"),
    ]
    if cut := sum(bool(p.call and p.call.truncated and p.status != "truncated") for p in predictions):
        warnings.append(f"Replies that the token limit cut off are scored as they stand: {cut:,}.")
    warnings += _reader_warnings(predictions)
    counts |= _walk_counts(_walks(predictions))
    if counts.get("steps", -1) == counts.get("bad_calls"):
        warnings.append(
            "The model made no move, so it saw only its first view. Check that it can call tools."
        )
    for scorer in scorers:
        counts |= scorer.counts(items, rows)
        warnings += scorer.warnings(items, rows)
    return Report(
        benchmark,
        run.options,
        signature_fields,
        counts,
        estimates(scorers, items, rows),
        _breakdown(scorers, items, predictions, rows) if scorers else {},
        warnings,
        scored,
        model=run.model,
        generation=run.generation,
        sent=run.sent,
        identity=run.identity,
        notes=list(run.notes),
        format=run.format,
    )


def measure(
    scorers: Sequence[Scorer], items: Sequence[Item], predictions: Sequence[Prediction]
) -> list[ScoredItem]:
    """Each item with its statistics from all the scorers."""
    rows: list[Statistics] = [{} for _ in items]
    for scorer in scorers if items else ():
        for row, statistics in zip(rows, scorer.statistics(items, predictions), strict=True):
            row.update(statistics)
    return [
        ScoredItem(item.room or item.scene_id, prediction, row, item.group, item.tags)
        for item, prediction, row in zip(items, predictions, rows, strict=True)
    ]


def estimates(
    scorers: Sequence[Scorer], items: Sequence[Item], rows: Sequence[Statistics]
) -> dict[str, Estimate]:
    metrics = [metric for scorer in scorers for metric in scorer.metrics]
    return estimate(metrics, rows, [item.room or item.scene_id for item in items])


def _breakdown(
    scorers: Sequence[Scorer],
    items: Sequence[Item],
    predictions: Sequence[Prediction],
    rows: Sequence[Statistics],
) -> dict[str, dict[str, dict[str, Estimate]]]:
    members: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, item in enumerate(items):
        for pair in item.tags.items():
            members[pair].append(index)
    breakdown: dict[str, dict[str, dict[str, Estimate]]] = {}
    for (tag, value), indices in sorted(members.items()):
        part_items = [items[index] for index in indices]
        part_predictions = [predictions[index] for index in indices]
        part_rows: Sequence[Statistics] = [rows[index] for index in indices]
        for scorer in scorers:
            part_rows = scorer.within(part_items, part_predictions, part_rows)
        scores = estimates(scorers, part_items, part_rows)
        breakdown.setdefault(tag, {})[value] = {name: score for name, score in scores.items() if score.n}
    return breakdown


def _count_statuses(predictions: Sequence[Prediction]) -> dict[str, int]:
    statuses = Counter(prediction.status for prediction in predictions)
    missing = statuses["missing"] + statuses["failed"]
    counts = {
        "items": len(predictions),
        "predicted": len(predictions) - missing,
        "missing": missing,
        "unparsed": statuses["unparsed"] + statuses["truncated"],
    }
    further = {status: statuses[status] for status in ("failed", "truncated")}
    further["refused"] = sum(p.call.ending == "refused" for p in predictions if p.call)
    sources = Counter(prediction.source for prediction in predictions)
    further |= {"from_prose": sources["prose"], "from_reader": sources["reader"]}
    for name, key in (("reader_rejected", "rejected"), ("reader_failures", "error")):
        further[name] = sum(key in p.reading for p in predictions if p.reading)
    return counts | {name: count for name, count in further.items() if count}


def _walks(predictions: Sequence[Prediction]) -> list[Walk]:
    return [prediction.call.walk for prediction in predictions if prediction.call and prediction.call.walk]


def _walk_counts(walks: Sequence[Walk]) -> dict[str, int]:
    rows = [(len(w.looks) - 1, w.pictures, len(w.looks) - w.pictures, w.ran_out) for w in walks]
    return dict(zip(WALK_COUNTS, map(sum, zip(*rows, strict=True)), strict=False))


def exploring_line(means: Mapping[str, float]) -> str:
    return (
        f"For each item: {means['steps']:.2f} steps, {means['pictures']:.2f} pictures and "
        f"{means['bad_calls']:.2f} bad calls. {means['out_of_steps']:.1%} of the items ran out of steps."
    )


def _reader_warnings(predictions: Sequence[Prediction]) -> list[str]:
    causes = {
        "rejected": "The reader gave an answer that the reply does not hold",
        "error": "The reader failed, so the score may be too low,",
    }
    found = {key: [p.id for p in predictions if p.reading and key in p.reading] for key in causes}
    return [
        f"{causes[key]} on {len(ids):,} of {len(predictions):,} items ({examples(ids)}). "
        "They stay as the rules left them."
        for key, ids in found.items()
        if ids
    ]


def _status_warnings(counts: Mapping[str, int], is_verbatim: bool) -> list[str]:
    total, failed, truncated = counts["items"], counts.get("failed", 0), counts.get("truncated", 0)
    advice = " If the replies explain or mark their answers, use --extract answer." if is_verbatim else ""
    causes = [
        (counts["missing"] - failed, "have no prediction", " To score only the items given, use --partial."),
        (failed, "got no reply from the model", ""),
        (counts["unparsed"] - truncated, "have a reply with no answer in it", advice),
        (truncated, "have a reply that was cut off", " Allow the model more tokens."),
    ]
    return [
        f"{count:,} of {total:,} items {cause} and count as wrong.{remedy}"
        for count, cause, remedy in causes
        if count
    ]
