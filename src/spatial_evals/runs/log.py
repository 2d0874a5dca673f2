"""A log: one task's replies as a host or a result file stored them, and the base of its readers."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from spatial_evals import migrations, prompt_changes
from spatial_evals.cut_prompts import with_cut_failed
from spatial_evals.errors import InputError, examples, on_unexpected_shape
from spatial_evals.evaluation import Evaluation
from spatial_evals.files.writing import to_json
from spatial_evals.identity import Identity, identity_of
from spatial_evals.records import Item, Reply
from spatial_evals.report import Report
from spatial_evals.signature import format_signature


@dataclass
class Damage:
    """Collects one file's damaged lines, so that they are refused or reported together."""

    path: Path
    places: list[str] = field(default_factory=list)
    first_fault: str = ""

    def __call__(self, place: str, fault: str) -> None:
        self.places.append(place)
        self.first_fault = self.first_fault or fault

    @property
    def problem(self) -> str:
        """Which lines are damaged, and how the first is."""
        others = f" So is {examples(self.places[1:])}." if self.places[1:] else ""
        return f"{self.path}, {self.places[0]} is damaged: {self.first_fault}.{others}"

    def notes(self, skip: bool) -> list[str]:
        """The warning for the skipped lines. Raises if there are any and they may not be skipped."""
        if self.places and not skip:
            raise InputError(f"{self.problem} Mend the file, or skip such lines with --skip-damaged.")
        return [f"Skipped as damaged in {self.path}: {examples(self.places)}."] if self.places else []


@dataclass(frozen=True)
class Log:
    """A stored task: its ``benchmark``, ``options``, ``model``, signature and ``epochs`` of replies."""

    path: Path
    benchmark: str
    options: Mapping[str, Any]
    signature_fields: Mapping[str, str]
    model: str | None
    # Called on first use: a file may hold other tasks, whose samples nobody wants.
    read_epochs: Callable[[], Sequence[Sequence[Reply]]] = field(repr=False)
    generation: Mapping[str, Any] = field(default_factory=dict)
    unanswered: Sequence[str] = ()  # ids that were scored without a reply
    notes: Sequence[str] = ()
    damage: Sequence[Damage] = ()  # complete once the epochs are read
    report: Report | None = field(default=None, repr=False)  # a result file's own scores
    sent: Mapping[str, str] = field(default_factory=dict, repr=False)  # a host's changes to the prompts
    identity: Identity = field(default_factory=Identity, repr=False)  # the model's arguments and address
    is_finished: bool = True  # False if it was interrupted, or is still being written

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", identity_of(self.model, self.identity))
        object.__setattr__(self, "options", migrations.options(self.options))
        fields = migrations.signature_fields(self.signature_fields, self.options.get("seed", 0))
        object.__setattr__(self, "signature_fields", fields)

    @classmethod
    def of_task(cls, path: Path, stored: Mapping[str, Any], **others: Any) -> Log:
        """``stored`` is what a host keeps of a task: ``benchmark``, ``options`` and ``signature_fields``."""
        facts = str(stored["benchmark"]), dict(stored["options"]), dict(stored["signature_fields"])
        known: dict[str, Any] = {
            name: stored[name] for name in ("generation", "notes", "sent") if stored.get(name)
        }
        header = others.pop("identity", None)  # what the host's own header tells, for a task that kept none
        if identity := Identity(**stored["identity"]) if stored.get("identity") else header:
            known |= {"model": identity.name or None, "identity": identity}
        known.setdefault("model", None)
        return cls(path, *facts, **known | others)

    @classmethod
    def of_report(cls, path: Path, report: Report) -> Log:
        """The replies behind a report."""
        predictions = [item.prediction for item in report.items]
        replies = [prediction.as_reply() for prediction in predictions if prediction.status != "missing"]
        unanswered = [prediction.id for prediction in predictions if prediction.status == "missing"]
        facts = (report.benchmark, report.options, report.signature_fields, report.model)
        asking: dict[str, Any] = {"report": report, "sent": report.sent, "identity": report.identity}
        return cls(path, *facts, lambda: [replies], report.generation, unanswered, report.notes, **asking)

    @cached_property
    def epochs(self) -> Sequence[Sequence[Reply]]:
        """The replies of each epoch or repeat, in order."""
        with reading_log(self.path):
            # Before any joining, as another shard's server may have had a larger window.
            return list(map(with_cut_failed, self.read_epochs()))

    def warnings(self, skip_damaged: bool = False) -> list[str]:
        """Reads the replies, and raises if some are damaged and may not be skipped."""
        epochs = self.epochs
        skipped = [note for damage in self.damage for note in damage.notes(skip_damaged)]
        if not epochs:
            raise InputError(f"{self.path} holds no replies. Check that this is the right file.")
        return list(dict.fromkeys([*self.notes, *skipped]))


def describe_run(
    evaluation: Evaluation,
    items: Sequence[Item] | None = None,
    sent: Mapping[str, str] | None = None,
    **asking: Any,
) -> dict[str, Any]:
    """What a log keeps of its task, for ``Log.of_task``. ``sent`` is by item, and adds to the signature."""
    fields = evaluation.signature_fields(items, prompt_changes.signature_field((sent or {}).values()))
    description: dict[str, Any] = {
        "benchmark": evaluation.entry.name,
        "options": evaluation.options,
        "signature": format_signature(fields),
        "signature_fields": fields,
        "notes": list(evaluation.notes),
    }
    if sent is not None:
        description["sent"] = prompt_changes.kept(sent)
    return description | json.loads(to_json(asking))


def reading_log(path: Path) -> AbstractContextManager[None]:
    """Turns a log of an unexpected shape into a message."""
    return on_unexpected_shape(
        lambda error: f"{path} is a damaged log ({type(error).__name__}: {error}). Get it again."
    )


class LogReader:
    """Finds the runs in a host's files. Each method returns none for a file of another kind."""

    patterns: ClassVar[tuple[str, ...]] = ()
    """Globs that find this host's logs in a folder, at any depth."""

    def logs_among(self, files: Sequence[Path]) -> list[Path]:
        """Which files of one folder to open."""
        return [file for file in files if any(map(file.absolute().match, self.patterns))]

    def wrote(self, path: Path, head: bytes) -> bool:
        """Whether a file that starts so is this host's log of any task. Those of others are passed over."""
        return False

    def is_index(self, path: Path, head: bytes) -> bool:
        """Whether it is a file in which this host only lists its logs."""
        return False

    def read_file(self, path: Path) -> Sequence[Log]:
        """The runs in a file that is not JSON. Every file is offered, so look cheaply."""
        return ()

    def read_json(self, values: Sequence[tuple[str, Any]], damage: Damage) -> Sequence[Log]:
        """The runs in the JSON or JSON Lines file ``damage.path``, if its text holds ``"spatial_evals"``.

        Each value comes after its place in the file, and the first is an object.
        """
        return ()
