"""Options: one flat namespace, validated by the component that owns each name."""

from __future__ import annotations

import difflib
import enum
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic.fields import FieldInfo

from spatial_evals.errors import OptionError

EXTERNAL = "external"  # the context of predictions that were made outside the hosts
NO_CONTROL = "none"
PRESENT = "present"  # the subset of the items whose scenes are here
# A plugin may have an option of one of these names, which then is the plugin's alone.
SHADOWABLE = ("sample", "system", "instruction", "cot", "prompt_file", "reader")
QUOTING = (
    "Quote it within the argument: -T 'system=\"TEXT\"' in Inspect, "
    "--metadata 'spatial_system=\"TEXT\"' in lm-eval"
)
_MAX_TEXT = 100_000


def _as_list(value: Any) -> Any:
    # Inspect turns "a,b" into a list; the other front ends leave it as text.
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value if isinstance(value, list | tuple | set) else [value]


def _from_home(value: Any) -> Any:
    # Absolute, so that a log's options still hold in another working folder.
    return Path(str(value)).expanduser().absolute()


def _as_text(value: Any) -> str:
    if isinstance(value, list) and len(value) > 1 and all(isinstance(part, str) for part in value):
        value = ",".join(value)  # Inspect cuts text at its commas
    if not isinstance(value, str):
        raise ValueError(f"it must be text. {QUOTING}")
    if not 0 < len(value.strip()) <= _MAX_TEXT:
        raise ValueError(f"it must have 1 to {_MAX_TEXT:,} characters")
    return value.strip()


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):  # a flag without its value, which would count as 1
        raise ValueError("give a number")
    return value


NO_SWITCH = BeforeValidator(_no_switch)
Text = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
UserPath = Annotated[Path, BeforeValidator(_from_home)]


class Shapes(enum.Flag):
    """What an option shapes, declared as in ``shots: Annotated[int, Shapes.PROMPT] = 0``.

    Scoring a finished run may change any option that does not shape the prompt. Shards may differ in
    those that shape only the selection, or nothing. Without a declaration, a context's option shapes the
    prompt, a scene source's says where scenes lie, and a benchmark's or a metric's shapes the score.
    """

    NOTHING = 0
    """Where files lie, or how fast the work goes."""
    PROMPT = 1
    """What the model is given."""
    SELECTION = 2
    """Which of the split's items are asked."""
    SCORE = 4
    """How a reply is read and judged."""
    ALL = 7
    """Which items exist."""


def declared_shapes(field: FieldInfo, default: Shapes) -> Shapes:
    return next((mark for mark in field.metadata if isinstance(mark, Shapes)), default)


class Options(BaseModel):
    """Base of every component's options. Give each field a default and a description."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Settings(Options):
    """The options of every benchmark."""

    context: Annotated[str, Shapes.PROMPT | Shapes.SCORE] = Field(
        description="How the scene reaches the model."
    )
    control: Annotated[str, Shapes.ALL] = Field(
        default=NO_CONTROL,
        description="Change the scene first: swapped, scrambled, mirrored, turned or noisy.",
    )
    split: Annotated[str, Shapes.ALL] = Field(description="Which questions to ask.")
    protocol: Annotated[str, Shapes.SCORE] = Field(description="Whose scoring rules to follow.")
    extract: Annotated[Literal["answer", "none"], Shapes.SCORE] = Field(
        default="answer", description="Take the answer out of the reply, or score the reply as it is."
    )
    credit_blanks: Annotated[bool, Shapes.SCORE] = Field(
        default=False,
        description="Copy upstream's credit for replies that its cleaning empties, and for lists.",
    )
    box_format: Annotated[Literal["corners", "center-size"] | None, Shapes.SCORE] = Field(
        default=None, description="What the six numbers of a predicted box are: corners or center-size."
    )
    subset: Annotated[Names, Shapes.SELECTION] = Field(
        default=(), description="A file of item ids, the ids, or `present` for those whose scenes are here."
    )
    sample: Annotated[int | None, Shapes.SELECTION, NO_SWITCH] = Field(
        default=None, ge=1, description="Ask this many items, spread over scenes and question types."
    )
    seed: Annotated[int, Shapes.ALL] = Field(
        default=0, ge=0, description="Seed of generated scenes and of other random choices."
    )
    shard: Annotated[str | None, Shapes.SELECTION] = Field(
        default=None, description="One part of the scenes, such as 0/4."
    )
    system: Annotated[Text | None, Shapes.PROMPT] = Field(default=None, description="A system message.")
    instruction: Annotated[Text | None, Shapes.PROMPT] = Field(
        default=None, description="Replaces the line that says how to answer."
    )
    cot: Annotated[bool, Shapes.PROMPT | Shapes.SCORE] = Field(
        default=False, description="Ask for reasoning, and then a last line `Answer: ...`."
    )
    cue: Annotated[bool | None, Shapes.PROMPT] = Field(
        default=None,
        description="End the prompt in `Answer:`. Hosts do so for a model without a chat template.",
    )
    likelihood: Annotated[bool, Shapes.PROMPT] = Field(
        default=False, description="In lm-eval, choose among an item's answers by log-likelihood."
    )
    prompt_file: Annotated[UserPath | None, Shapes.PROMPT] = Field(
        default=None, description="A Jinja template of the user's message."
    )
    data_dir: Annotated[UserPath | None, Shapes.NOTHING] = Field(default=None, description="The data folder.")
    submission: Annotated[UserPath | None, Shapes.NOTHING] = Field(
        default=None, description="Where a host writes the submission file of a split without answers."
    )
    brief: Annotated[bool, Shapes.NOTHING] = Field(
        default=False, description="A host's results hold only the main metrics, their errors and the counts."
    )
    opaque_ids: Annotated[bool | None, Shapes.NOTHING] = Field(
        default=None,
        description="Hide items' ids in requests and exports. By default only if blind or controlled.",
    )
    keep_going: Annotated[bool, Shapes.NOTHING] = Field(
        default=False, description="Give a score despite failed calls, which count as wrong."
    )
    resume: Annotated[Literal["checked", "unchecked", "never"], Shapes.NOTHING] = Field(
        default="checked",
        description="Resume an unfinished run if the model still answers alike, always, or never.",
    )
    metrics: Annotated[Names, Shapes.SCORE] = Field(default=(), description="Further metrics from plugins.")

    @field_validator("shard")
    @classmethod
    def _index_of_count(cls, value: str | None) -> str | None:
        found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", value or "0/1")
        if not found or int(found[1]) >= int(found[2]):
            raise ValueError("write INDEX/COUNT with the index counted from 0, as in 0/4 to 3/4")
        return value

    @field_validator("subset", mode="before")
    @classmethod
    def _file_or_ids(cls, value: Any) -> Any:
        if isinstance(value, str | Path) and len(str(value)) < 255 and _from_home(value).is_file():
            return [str(_from_home(value))]
        return str(value) if isinstance(value, Path) else value


_Model = TypeVar("_Model", bound=Options)


def take(model: type[_Model], given: Mapping[str, Any]) -> _Model:
    """Validate those of the given options that belong to this model."""
    try:
        return model.model_validate({name: given[name] for name in model.model_fields if name in given})
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").removesuffix(".")
        if not problem["loc"]:
            raise OptionError(f"Invalid options: {reason}.") from None
        raise OptionError(
            f"Invalid value {problem['input']!r:.200} for {problem['loc'][0]}: {reason}."
        ) from None


def with_defaults(options: _Model, defaults: Mapping[str, Any]) -> _Model:
    """The options with other defaults, such as a catalogue entry's ``settings``. What was given stays."""
    return take(type(options), {**defaults, **options.model_dump(exclude_unset=True)})


def choose(what: str, value: str, valid: Iterable[str], owner: str) -> None:
    """Refuse a value that is not among the valid ones, and list those."""
    valid = list(valid)
    if value not in valid:
        close = difflib.get_close_matches(value, valid, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise OptionError(f"{owner} has no {what} {value!r}.{hint} Choose from: {', '.join(valid)}.")
