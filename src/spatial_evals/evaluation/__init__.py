"""The host-neutral evaluation: one benchmark with its options, from prompts to a report.

Each stage builds on the one before: ``assembly``, ``prompting``, ``signing``, and here the scoring.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spatial_evals.controlling import rules
from spatial_evals.data.catalogue import Split
from spatial_evals.errors import ControlError, InputError, OptionError, examples
from spatial_evals.evaluation.signing import Signing
from spatial_evals.garbage import rare_collections
from spatial_evals.judge.verdicts import judge_all
from spatial_evals.options import (
    NO_CONTROL,
    Shapes,
)
from spatial_evals.records import Item, Prediction, Reply
from spatial_evals.report import Report, ScoredItem, build_report, measure
from spatial_evals.run import Run
from spatial_evals.signature import short_hash


class Evaluation(Signing):
    """A benchmark with validated options. Data is read only when first needed."""

    def with_items(self, items: Sequence[Item]) -> Evaluation:
        """Another evaluation, in which these items take the place of the split's files."""
        if self.settings.control != NO_CONTROL:
            raise ControlError(
                "A file's own references may or may not be those of the control, so they cannot be used with "
                "one. Leave out --inline-references."
            )
        other = Evaluation(self.entry.name, **self.options)
        other.benchmark.items = tuple(items)
        other.benchmark.entry = self.entry.model_copy(update={"splits": {self.settings.split: Split()}})
        truths = sorted(json.dumps([item.id, item.references]) for item in items)
        other.fixed_fields = other.fixed_fields | {"data": f"inline-{short_hash(truths)}"}
        return other

    def predict(self, reply: Reply, malformed: str = "raise") -> Prediction:
        """The reply with its answer taken out. A value that cannot be an answer raises, or is ``wrong``."""
        item = self.items_by_id[reply.id]
        try:
            return self.wording.predict(reply, item)
        except InputError:
            if malformed == "raise":
                raise
            return Prediction(reply.id, "unparsed", reply.content)

    def run(self, replies: Iterable[Reply | Prediction], partial: bool = False, **others: Any) -> Run:
        """The replies as a run of this evaluation's items or, with ``partial``, of those with a reply."""
        by_id = {reply.id: reply for reply in replies}
        asked = [item.id for item in self.items if item.id in by_id or not partial]
        return Run(self.options, asked, list(by_id.values()), **others)

    def _read(self, run: Run) -> tuple[list[Item], list[Prediction]]:
        by_id = {reply.id: reply for reply in run.replies}
        if unknown := [key for key in dict.fromkeys([*by_id, *run.asked]) if key not in self.items_by_id]:
            raise InputError(
                f"{len(unknown):,} predictions have ids that are not in {self.label}: {examples(unknown)}. "
                f"Its ids look like {next(iter(self.items_by_id))}. Check the benchmark and the split."
            )
        asked = set(run.asked) - self.left_out
        items = [item for item_id, item in self.items_by_id.items() if item_id in asked]
        self.benchmark.prepare_scoring(items)
        predictions = []
        for item in items:
            reply = by_id.get(item.id) or Prediction(item.id, "missing")
            try:
                predictions.append(self.predict(reply, run.malformed) if isinstance(reply, Reply) else reply)
            except InputError as error:
                place = run.places.get(item.id)
                raise InputError(f"{place}: {error}") if place else error from None
        return items, predictions

    @rare_collections()
    def measure(self, run: Run) -> tuple[list[Item], list[ScoredItem]]:
        """The first half of ``score``: the run's items, and each one's prediction and statistics."""
        items, predictions = self._read(run)
        return items, measure(self.scorers, items, judge_all(self.scorers, items, predictions))

    @rare_collections()
    def score(self, run: Run) -> Report:
        """Score a run. Every number that the package reports on a benchmark comes from here."""
        run = self._own(run)
        items, scored = self.measure(run)
        fields = self.signature_fields(items, run.recorded)
        for scorer in self.scorers:
            fields |= scorer.signature_of([item.prediction for item in scored])
            revealed = scorer.signature_from([item.statistics for item in scored])
            fields |= {name: value for name, value in revealed.items() if name not in fields}
        report = build_report(self.entry.name, run, fields, self.scorers, items, scored)
        return rules.with_left_out(report, self.control, len(self.left_out), len(self.items_by_id))

    def _own(self, run: Run) -> Run:
        """The run with the options that it is scored under. Without a record, this signs its prompts too."""
        if not run.recorded and "context" in run.options and run.options != self.options:
            asked = Evaluation(self.entry.name, **run.options).values
            for name, value in self.values.items():
                if Shapes.PROMPT in self.shapes(name) and asked.get(name) != value:
                    raise OptionError(
                        f"The run was made with {name} {asked.get(name)}, and this evaluation has {value}. "
                        "Score it with an Evaluation of the run's own options."
                    )
        return replace(run, options={**run.options, **self.options})

    def predictions(
        self, replies: Iterable[Reply], partial: bool = False
    ) -> tuple[list[Item], list[Prediction]]:
        """The items to score, in the split's order, and a prediction for each.

        An item without a reply is missing, or with ``partial`` left out.
        """
        return self._read(self.run(replies, partial))

    def report(
        self, replies: Iterable[Reply], partial: bool = False, recorded: Mapping[str, str] | None = None
    ) -> Report:
        """Score the replies. ``recorded`` holds signature fields that replace this evaluation's."""
        report = self.score(self.run(replies, partial))
        return replace(report, signature_fields={**report.signature_fields, **(recorded or {})})

    def submission(self, report: Report) -> Any:
        """The JSON document that the benchmark's server takes for a split without answers."""
        items = [self.items_by_id[item.id] for item in report.items]
        return self.benchmark.submission(items, [item.prediction for item in report.items])
