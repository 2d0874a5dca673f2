"""The base of every benchmark. A benchmark knows no host."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from spatial_evals.data.catalogue import Entry
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import ControlError, InputError, SpatialEvalsError
from spatial_evals.options import Options, Settings
from spatial_evals.records import Item, Prediction, Presentation, Prompt, Question, Reply
from spatial_evals.scorers.answers import extraction
from spatial_evals.signature import short_hash

if TYPE_CHECKING:
    from spatial_evals.extend.context import Context
    from spatial_evals.extend.plan import Plan
    from spatial_evals.scene.store import Scenes
    from spatial_evals.scorers.boxes.geometry import Box
    from spatial_evals.scorers.metric import Scorer


ANSWERS = "possible_answers"


class Benchmark(ABC):
    """Loads items, words the prompt, reads an answer out of a reply and chooses the scorers."""

    options_model: ClassVar[type[Options]] = Options
    """Its fields are this component's options. They arrive as ``self.options``: annotate that alike."""
    prompt_version: ClassVar[int] = 1
    # True where each item's files are downloaded only when that item is asked or scored.
    fetches_on_demand: ClassVar[bool] = False
    holds_coordinates: bool | Literal["answers"] | None = None
    """Whether prompts or answers are tied to the scene's axes. Pictures then show the axes, and the controls
    mirrored and turned are ruled out, unless it is ``"answers"``, which ``moved_truth`` moves. With None,
    each item's words decide."""

    def __init__(self, entry: Entry, settings: Settings, options: Options, data: DataFolder, scenes: Scenes):
        self.entry = entry
        self.settings = settings
        self.options = options
        self.data = data
        self.scenes = scenes

    @abstractmethod
    def load(self) -> Sequence[Item]:
        """The split's items, with the members of a group next to each other."""

    @abstractmethod
    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        """The whole message, around the scene as a context presents it."""

    def in_context(self, question: Question, context: Context) -> Question:
        """The question, where its words or its ``subject`` depend on the scene that the context shows.

        It comes with the true scene's id, and keeps it. This is called before any model is, and may raise.
        """
        return question

    def instruction_for(self, question: Question) -> str | None:
        """The prompt's words on how to answer, which the options ``instruction`` and ``cot`` replace.

        Empty if it has none. None takes the prompt's last line, if that is an order such as "Answer with".
        """
        return None

    def possible_answers(self, question: Question) -> Sequence[str]:
        """The replies that ``likelihood`` chooses among, or none for an open question.

        By default they are ``details["possible_answers"]``, or else the letters of the choices.
        """
        return question.details.get(ANSWERS) or tuple(ascii_uppercase[: len(self.as_asked(question).choices)])

    def right_replies(self, item: Item) -> Sequence[str]:
        """Texts that answer the item rightly, for ``export --answers``. By default its references."""
        return item.references

    def as_asked(self, question: Question) -> Question:
        """The question with its text and choices as the prompt words them, for a user's template."""
        return question

    def example_text(self, question: Question) -> str:
        """The few-shot part of a prompt, which is empty by default."""
        return ""

    @abstractmethod
    def scorers(self) -> Sequence[Scorer]:
        """What measures the answers under ``settings.protocol``."""

    @cached_property
    def items(self) -> tuple[Item, ...]:
        """What ``load`` gave, read once."""
        return tuple(self.load())

    def files(self) -> list[Path]:
        """The split's files from the catalogue, downloaded if they are absent."""
        return [self.data.require(name) for name in self.entry.splits[self.settings.split].files]

    @property
    def missing_files(self) -> list[str]:
        """The split's files that would have to be downloaded or supplied."""
        return [name for name in self.entry.splits[self.settings.split].files if not self.data.find(name)]

    @property
    def scene_ids(self) -> Sequence[str] | None:
        """The scenes that ``load`` reads to make the items. None where the items name their scenes."""
        return None

    @property
    def needs_true_ids(self) -> str | None:
        """Why the objects shown must be numbered as the true ones, worded to follow the benchmark's name."""
        return None

    @property
    def scores_candidates(self) -> bool:
        """Whether a score depends on the objects shown. A log then needs the same ``candidates`` field."""
        return False

    def selected(self, items: Sequence[Item]) -> Sequence[Item]:
        """Those of the items that the benchmark's own options choose."""
        return items

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        """The items less those that no user can supply, or that an option leaves out. Say why.

        The report counts them as ``left_out``. An item whose files are merely absent stays, and stops a run.
        """
        return items

    def moved_truth(self, item: Item, move: Callable[..., Box]) -> Any:
        """The item's ``truth`` under a control, with ``move`` applied to each box that it holds.

        For a box that an id stands for, ``move(box, id)`` is the one shown, or None if that object is not.
        """
        if isinstance(item.truth, int | str):
            return item.truth
        raise ControlError(
            f"{self.entry.name} cannot take the control {self.settings.control}: its ground truth may hold "
            "positions, and it does not say how to move them. Use the control swapped."
        )

    def prepare(self, items: Sequence[Item]) -> None:  # noqa: B027
        """Fetch in bulk what these items' prompts need."""

    def prepare_scoring(self, items: Sequence[Item]) -> None:  # noqa: B027
        """Fetch in bulk what scoring these items needs."""

    def parse(self, content: Any, item: Item) -> Any:
        """The answer in a reply, or None if it holds none.

        Text may be a model's, and must never raise. Any other value comes from a file or a program,
        and raises InputError if it is no answer.
        """
        if not isinstance(content, str):
            return self._parse_value(content, item)
        if self.settings.extract == "none":
            return content
        return extraction.extract(self.entry.extractor, content, item.question.choices, item.question.text)

    def _parse_value(self, content: Any, item: Item) -> Any:
        if hasattr(content, "tolist"):  # a NumPy or torch value
            return self.parse(content.tolist(), item)
        if isinstance(content, int | float) and not isinstance(content, bool):
            return self.parse(str(content), item) if content == content else None
        if isinstance(content, list | tuple) and all(isinstance(part, str | int | float) for part in content):
            answers = (self.parse(part, item) for part in content)
            return _Ranked(answer for answer in answers if answer is not None) or None
        raise InputError(
            f"The prediction for {item.id} is {str(content)[:60]}. "
            f"{self.entry.name} takes text, or a ranked list of texts."
        )

    def predict(self, reply: Reply, item: Item) -> Prediction:
        """The reply with its status and, through ``parse``, its answer."""
        if reply.content is None:
            return Prediction(item.id, "failed")
        if self.settings.extract == "answer":
            is_cut_off = reply.truncated or extraction.is_cut_off(reply.content)
        else:  # a reply is scored as it stands, if it began at all
            is_cut_off = reply.truncated and reply.content == ""
        if is_cut_off:
            return Prediction(item.id, "truncated", reply.content)
        answer = self.parse(reply.content, item)
        if answer is None:
            return Prediction(item.id, "unparsed", reply.content)
        if isinstance(answer, _Ranked):
            return Prediction(item.id, "ok", reply.content, answer[0], tuple(answer), reply.judgement)
        return Prediction(item.id, "ok", reply.content, answer, judgement=reply.judgement)

    def plan(self, item: Item, answer: Any) -> Plan | None:
        """What the report draws over the item's scene, such as true and predicted boxes.

        ``answer`` is what ``parse`` gave, perhaps with lists for its tuples, or None. By default the
        report shows the scene alone, with the viewer and the objects that ``hints`` names.
        """
        return None

    def data_hash(self) -> str:
        """Names the ground truth: the split's files or, without any, the items themselves."""
        if names := self.entry.splits[self.settings.split].files:
            return short_hash(self.data.digest(name) for name in names)
        return short_hash(
            json.dumps([item.id, item.question.situation, item.question.text, item.references])
            for item in self.items
        )

    def signature(self) -> dict[str, str]:
        """Further signature fields. A field of a standard name replaces the standard one."""
        return {}

    def submission(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Any:
        """The JSON document that the benchmark's server takes for a split without answers."""
        raise SpatialEvalsError(f"{self.entry.name} has no submission format.")


def is_built_in(code: Any) -> bool:
    """Whether this class or function ships with the package, and is no plugin's."""
    return bool(code.__module__.startswith("spatial_evals."))


class _Ranked(tuple[str, ...]):
    """Several candidate answers, as opposed to one answer that is a sequence."""
