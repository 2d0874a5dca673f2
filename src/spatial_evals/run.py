"""A run: what a model was asked, how, and what it replied."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from spatial_evals.identity import Identity, identity_of
from spatial_evals.records import Prediction, Reply


@dataclass(frozen=True)
class Run:
    """All that ``Evaluation.score`` needs besides the data. Hosts and readers only make one of these."""

    options: Mapping[str, Any]
    asked: Sequence[str]  # an id without a reply is missing, and wrong
    replies: Sequence[Reply | Prediction] = field(repr=False)  # a prediction is a reply that is already read
    model: str | None = None
    generation: Mapping[str, Any] = field(default_factory=dict)  # such as the temperature
    # The signature when the model was asked. Its prompt's side holds wherever the run is scored.
    recorded: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()  # warnings from asking or reading
    places: Mapping[str, str] = field(default_factory=dict, repr=False)  # by id, a reply's file and line
    malformed: Literal["raise", "wrong"] = "raise"  # what becomes of a value that cannot be an answer
    sent: Mapping[str, str] = field(default_factory=dict, repr=False)  # a host's changes to the prompts
    unknown: int = 0  # records of other splits that were left out
    identity: Identity = field(default_factory=Identity, repr=False)  # the model in full
    format: str | None = field(default=None, compare=False)  # of the files that it was read from

    def __post_init__(self) -> None:
        object.__setattr__(self, "identity", identity_of(self.model, self.identity))
        # Copies, so that whoever made the run cannot change it afterwards.
        for name, value in vars(self).items():
            if isinstance(value, list | dict):
                object.__setattr__(self, name, tuple(value) if isinstance(value, list) else dict(value))
