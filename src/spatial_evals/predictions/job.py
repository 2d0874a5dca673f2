"""A scoring job: an evaluation with the replies that were read for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spatial_evals.errors import InputError
from spatial_evals.evaluation import Evaluation
from spatial_evals.garbage import rare_collections
from spatial_evals.records import Reply
from spatial_evals.report import Report


@dataclass(frozen=True, slots=True)
class Reading:
    """How to read the predictions, as opposed to the options of the evaluation."""

    partial: bool = False
    inline_references: bool = False
    skip_damaged: bool = False
    id_field: str | None = None
    prediction_field: str | None = None
    epoch: int | None = None
    model: str | None = None


@dataclass(frozen=True)
class Job:
    evaluation: Evaluation
    replies: Sequence[Reply]
    partial: bool = False
    model: str | None = None
    recorded: Mapping[str, str] = field(
        default_factory=dict
    )  # signature fields that are not ours to work out
    stored_options: Mapping[str, Any] = field(default_factory=dict)  # kept in the report, but not applied
    notes: Sequence[str] = ()
    places: Mapping[str, str] = field(default_factory=dict)  # by id, the file and line of a reply
    field_order: Sequence[str] = ()  # of the run's own signature

    @rare_collections()
    def report(self) -> Report:
        try:
            report = self.evaluation.report(self.replies, self.partial, self.recorded)
        except InputError:
            self._blame_reply()
            raise
        fields = dict(report.signature_fields)
        if fields.keys() <= {*self.field_order, "subset"}:
            fields = {name: fields[name] for name in self.field_order if name in fields} | fields
        return replace(
            report,
            signature_fields=fields,
            options={**self.stored_options, **report.options},
            warnings=[*self.notes, *report.warnings],
            model=self.model,
        )

    def _blame_reply(self) -> None:
        """The benchmark refuses a malformed prediction by its id. Say where it stands, too."""
        for reply in self.replies if self.places else ():
            try:
                self.evaluation.predict(reply)
            except InputError as error:
                raise InputError(f"{self.places[reply.id]}: {error}") from None

    def submission(self) -> Any:
        return self.evaluation.benchmark.submission(*self.evaluation.predictions(self.replies, self.partial))
