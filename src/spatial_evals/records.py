"""The immutable records that flow through an evaluation.

Item + Scene -> context -> Prompt -> the host's model -> Reply -> Prediction -> statistics.
Geometry is in metres, right-handed, with z up.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np

Vector = tuple[float, float, float]
Ending = Literal["complete", "cut_off", "refused", "failed"]
Status = Literal["ok", "unparsed", "truncated", "failed", "missing"]


@dataclass(frozen=True, slots=True)
class Pose:
    """Where a viewer stands. The heading is anticlockwise from +x.

    ``scene`` is the frame of the scene's boxes. ``scan`` is SQA3D's frame: the unaligned scan,
    centred on its bounding box.
    """

    x: float
    y: float
    heading_deg: float
    frame: Literal["scene", "scan"] = "scene"
    lender: str = field(default="", repr=False, compare=False)  # another benchmark that confirms it, if any


@dataclass(frozen=True, slots=True)
class OwnBox:
    """A turned box: the lengths of its sides, and the unit vectors along which they run."""

    lengths: Vector
    axes: tuple[Vector, Vector, Vector]


@dataclass(frozen=True, slots=True)
class SceneObject:
    """An object's axis-aligned box. ``facing_deg`` is the heading of its front, where known.

    For a turned object, ``size`` is that of the axis-aligned box around its ``own_box``.
    """

    id: int
    label: str
    center: Vector
    size: Vector
    rgb: Vector | None = None  # 0 to 255
    facing_deg: float | None = None
    own_box: OwnBox | None = None

    @property
    def lengths(self) -> Vector:
        """The true lengths of its sides, however it is turned."""
        return self.own_box.lengths if self.own_box else self.size

    def __repr__(self) -> str:
        # Items' ids and cached pictures are named by this text, so it has only the turns that there are.
        names = (one.name for one in fields(self) if one.name != "own_box" or self.own_box)
        return f"SceneObject({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


@dataclass(frozen=True, slots=True)
class Scene:
    """A room as labelled boxes."""

    id: str
    objects: tuple[SceneObject, ...]
    alignment: tuple[float, ...] | None = None  # raw scan to scene frame: 4 x 4, row by row
    scan_center: Vector | None = None  # middle of the raw scan's bounding box, in the raw frame


@dataclass(frozen=True, slots=True, eq=False)
class Geometry:
    """A coloured mesh, or a point cloud when there are no faces."""

    vertices: np.ndarray  # (N, 3) float
    colors: np.ndarray | None = None  # (N, 3) uint8
    faces: np.ndarray | None = None  # (M, 3) int, anticlockwise seen from the front


@dataclass(frozen=True, slots=True)
class Asset:
    """A file that is rendered or downloaded when first needed. Equal keys mean equal content."""

    key: str
    path: Callable[[], Path] = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Question:
    """All that a context or a prompt may see of an item."""

    id: str
    scene_id: str
    text: str
    situation: str = ""
    pose: Pose | None = None
    choices: tuple[str, ...] = ()
    assets: Mapping[str, Asset] = field(default_factory=dict)  # "image", "points" or "video"
    details: Mapping[str, Any] = field(default_factory=dict)  # for the benchmark's own prompt
    subject: SceneObject | None = None  # the object to describe: its id and box in the scene shown


def without_letter(choice: str) -> str:
    """A choice's text, which may begin with its letter, as in ``B. left`` or ``(b) left``."""
    return re.sub(r"^\(?[A-Za-z][.):] +", "", choice)


@dataclass(frozen=True, slots=True)
class Hints:
    """What gives an answer away. Only a privileged context gets these."""

    target_ids: tuple[int, ...] = ()
    captions: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Item:
    """A question with its right answers. A model never sees one."""

    question: Question
    references: tuple[str, ...] = ()
    truth: Any = None  # ground truth that is not text: boxes, a layout
    hints: Hints = field(default_factory=Hints)
    group: str | None = None  # items that are scored together, such as four rotations
    tags: Mapping[str, str] = field(default_factory=dict)  # breakdowns, such as {"type": "what"}
    room: str | None = None
    """The scene that this item's was made from, if any. Results name it, and intervals resample it."""
    skill: str | None = None
    """What it tests, for ``diagnose``. Without this or a tag ``skill``, rules go by the question's words."""

    @property
    def id(self) -> str:
        """The question's id."""
        return self.question.id

    @property
    def scene_id(self) -> str:
        """The id of the scene that is asked about."""
        return self.question.scene_id


@dataclass(frozen=True, slots=True)
class Presentation:
    """A scene as a context gives it to the model. The text also says what the images show."""

    text: str = ""
    images: tuple[Asset, ...] = ()


@dataclass(frozen=True, slots=True)
class Prompt:
    """One user message, images first, after an optional system message."""

    text: str
    images: tuple[Asset, ...] = ()
    system: str = ""

    @property
    def full_text(self) -> str:
        """The system message, if there is one, and then the user's."""
        return f"{self.system}\n\n{self.text}" if self.system else self.text


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a call gave no reply."""

    kind: str
    """``refusal`` and ``empty`` are how a service treats a prompt. Any other cause can be mended."""
    words: str = ""
    """What the service or the model said."""
    retry_after: int | None = field(default=None, compare=False, repr=False)  # seconds

    @property
    def is_mendable(self) -> bool:
        return self.kind not in ("refusal", "empty")

    @property
    def may_pass(self) -> bool:
        """Whether the same request may succeed a moment later."""
        return self.kind in ("limit", "server", "garbled")

    @property
    def hits_every_call(self) -> bool:
        """Whether the cause lies with the service or the model, and not with one prompt."""
        return self.may_pass or self.kind in ("key", "credit", "model", "temperature", "token_limit")


@dataclass(frozen=True, slots=True)
class Usage:
    """What a call took, as far as that is known."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float | None = None
    input_words: int | None = None
    """The words, numbers and marks of the text that a host sent. They show whether a server cut it."""
    pictures: int | None = None
    last_input_tokens: int | None = None
    """Where the others are sums over several calls, the tokens of the text that ``input_words`` counts."""


class Eye(NamedTuple):
    """A viewer's eye. Its angles are degrees anticlockwise from +x and up from level."""

    x: float
    y: float
    heading: float
    tilt: float
    height: float  # above the floor


class Look(NamedTuple):
    words: str  # what the viewer was told of the step
    eye: Eye | None  # None after a bad call, which gives no picture


class Walk(NamedTuple):
    """How a model looked around: its start, and then each step."""

    looks: tuple[Look, ...]
    ran_out: bool  # it used every step

    @property
    def pictures(self) -> int:
        return sum(look.eye is not None for look in self.looks)


@dataclass(frozen=True, slots=True)
class Reply:
    """What came back for an item: text, or a JSON value from a file. Without a content there was none."""

    id: str
    content: Any
    truncated: bool = False  # the token limit cut it off
    judgement: Mapping[str, Any] | None = None  # a judge's stored verdict on it
    failure: Failure | None = None  # why there is no content, where a call is known to have failed
    usage: Usage | None = field(default=None, compare=False)  # its tokens and seconds
    reading: Mapping[str, Any] | None = field(default=None, compare=False)  # what a reader made of it
    walk: Walk | None = field(default=None, compare=False, repr=False)  # with the context ``explore``

    def __post_init__(self) -> None:
        if self.failure:  # what a failed call left behind is no reply
            object.__setattr__(self, "content", None)
            object.__setattr__(self, "truncated", False)
        elif self.truncated and self.content is None:  # reasoning used up the tokens
            object.__setattr__(self, "content", "")

    @property
    def ending(self) -> Ending:
        """``complete``, ``cut_off``, ``refused`` or ``failed``."""
        if self.content is None:
            return "refused" if self.failure and self.failure.kind == "refusal" else "failed"
        return "cut_off" if self.truncated else "complete"

    @property
    def facts(self) -> dict[str, Any]:
        """How the call went, as every file stores it beside the content."""
        known = {
            "truncated": self.truncated,
            "failure": self.failure and [self.failure.kind, self.failure.words],
            "usage": self.usage and {n: v for n, v in asdict(self.usage).items() if v is not None},
            "walk": self.walk
            and {
                "looks": [[words, eye and list(eye)] for words, eye in self.walk.looks],
                "ran_out": self.walk.ran_out,
            },
        }
        return {name: value for name, value in known.items() if value}

    @classmethod
    def stored(cls, item_id: str, content: Any, facts: Mapping[str, Any]) -> Reply:
        """From a record that holds ``facts``, and perhaps a ``judgement`` and a ``reading``."""
        failure, usage = facts.get("failure"), facts.get("usage")
        how = Failure(*failure) if failure else None, Usage(**usage) if usage else None
        is_cut_off = bool(facts.get("truncated"))
        if walk := facts.get("walk"):
            walk = Walk(
                tuple(Look(words, eye and Eye(*eye)) for words, eye in walk["looks"]), walk["ran_out"]
            )
        return cls(item_id, content, is_cut_off, facts.get("judgement"), *how, facts.get("reading"), walk)

    def after(self, walk: Walk) -> Reply:
        """As the end of this walk. Each of its pictures counts once, however often it was sent."""
        return replace(self, walk=walk, usage=replace(self.usage or Usage(), pictures=walk.pictures))


@dataclass(frozen=True, slots=True)
class Prediction:
    """A reply with its answer taken out. Unless the status is ``ok`` there is none, and it is wrong."""

    id: str
    status: Status
    reply: Any = None
    answer: Any = None
    ranked: tuple[str, ...] = ()  # every candidate, best first, when the reply was a list of texts
    judgement: Mapping[str, Any] | None = None
    call: Reply | None = field(default=None, compare=False, repr=False)  # if it has any ``facts``
    source: Literal["prose", "reader"] | None = field(default=None, compare=False)
    """Where the answer came from, unless it was marked or stood alone."""
    reading: Mapping[str, Any] | None = field(default=None, compare=False)
    """What the reader said, if it was asked."""
    foreign: str | None = field(default=None, compare=False)
    """Why an unparsed reply may be right in another set-up, worded to follow "the replies are"."""

    @property
    def ok(self) -> bool:
        """Whether there is an answer."""
        return self.status == "ok"

    def as_reply(self) -> Reply:
        """The reply that this was read from, with how it ended and what it took."""
        call = self.call or Reply(self.id, self.reply, self.status == "truncated")
        if self.judgement or self.reading:
            return replace(call, judgement=self.judgement, reading=self.reading)
        return call
