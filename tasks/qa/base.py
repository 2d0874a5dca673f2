"""What the open-ended question benchmarks share: one prompt and the scoring protocols."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from spatial_evals.errors import OptionError
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.format import Format
from spatial_evals.options import Options, Shapes
from spatial_evals.records import Item, Presentation, Prompt, Question
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.protocols import PROTOCOLS, qa_scorers
from spatial_evals.tasks.qa.few_shot import BUILTIN, EXAMPLES, Example, FewShot, examples_of, read_examples
from spatial_evals.tasks.qa.formats import FORMATS

# The question types behind the published breakdowns.

_SQA3D_PREFIXES = ("what", "is", "how", "can", "which")
_SCANQA_PHRASES = {
    "Where": "Place",
    "How many": "Number",
    "What color": "Color",
    "What is the color": "Color",
    "What shape": "Object nature",
    "What type": "Object nature",
    "What kind": "Object nature",
    "What is": "Object",
}


def sqa3d_type(question: str) -> str:
    """By prefix, so "What's" is a what. The files' own field is always N/A."""
    opening = question.lstrip().lower()
    return next(filter(opening.startswith, _SQA3D_PREFIXES), "others")


def scanqa_type(question: str, ignore_case: bool = False) -> str:
    """The type of the first phrase found anywhere in the question. The official scorer minds case."""
    text = question.lower() if ignore_case else question
    for phrase, name in _SCANQA_PHRASES.items():
        if (phrase.lower() if ignore_case else phrase) in text:
            return name
    return "Other"


def with_types(items: Sequence[Item], type_of: Callable[[str], str]) -> list[Item]:
    """The items, each tagged with its type if its question is known."""
    return [
        replace(item, tags={"type": type_of(item.question.text)}) if item.question.text else item
        for item in items
    ]


# The base class.


class FewShotOptions(Options):
    shots: Annotated[int, Shapes.PROMPT] = Field(
        default=0, ge=0, le=100, description="Text-only examples in each prompt."
    )
    examples: Annotated[str, Shapes.PROMPT] = Field(
        default=BUILTIN, description="Where the examples come from: builtin, another split or a file."
    )

    @field_validator("examples", mode="before")
    @classmethod
    def _file_or_name(cls, value: Any) -> Any:
        # Absolute, so that a log's options still hold in another working folder.
        is_file = any(mark in str(value) for mark in "./\\")
        return str(Path(str(value)).expanduser().absolute()) if is_file else value

    @model_validator(mode="after")
    def _examples_need_shots(self) -> FewShotOptions:
        if self.examples != BUILTIN and not self.shots:
            raise ValueError("examples needs shots. Say how many, as in shots=5")
        return self


class QAOptions(FewShotOptions):
    caption_engine: Annotated[Literal["builtin", "pycocoevalcap"], Shapes.SCORE] = Field(
        default="builtin", description="Who computes the caption metrics. pycocoevalcap needs Java."
    )


class QuestionAnswering(Benchmark):
    """Questions with short text answers. It has the prompt and the protocols; a subclass adds ``load``."""

    options_model: ClassVar[type[Options]] = QAOptions
    options: QAOptions
    # Several upstream scorers treat the two families differently.
    family: ClassVar[Literal["scanqa", "sqa3d"]] = "sqa3d"
    instruction: ClassVar[str] = "Answer in a word or a short phrase, without object ids."

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        question = self.as_asked(question)
        opening = "Answer a question about an indoor scene."
        if not scene.text and not scene.images:
            opening += " The scene is not shown, so give the most likely answer."
        situation = [f"Situation: {question.situation}"] if question.situation else []
        ending = [*situation, f"Question: {question.text}", *question.choices, self.instruction_for(question)]
        parts = [opening, self.example_text(question), scene.text, "\n".join(ending)]
        return Prompt("\n\n".join(filter(None, parts)), scene.images)

    def instruction_for(self, question: Question) -> str:
        """The prompt's last line, which says what form the answer takes."""
        return self.instruction

    def example_text(self, question: Question) -> str:
        return self._few_shot.text(question) if self.options.shots else ""

    def signature(self) -> dict[str, str]:
        return {"shots": self._few_shot.describe()} if self.options.shots else {}

    @cached_property
    def _few_shot(self) -> FewShot:
        options = self.options
        return FewShot(options.examples, self._example_pool(), self.items, options.shots, self.settings.seed)

    def _example_pool(self) -> Sequence[Example]:
        source, name = self.options.examples, self.entry.name
        if Path(source).is_absolute():
            return read_examples(Path(source))
        splits = [
            key for key, split in self.entry.splits.items() if split.answers and key != self.settings.split
        ]
        if source in splits:
            settings = self.settings.model_copy(update={"split": source})
            return examples_of(type(self)(self.entry, settings, self.options, self.data, self.scenes).items)
        # The built-in answers are phrases, and would teach the wrong form where a letter is wanted.
        builtin = [BUILTIN] if self.entry.extractor == "phrase" else []
        if source in builtin:
            return EXAMPLES
        reason = ": that is the split being evaluated" if source == self.settings.split else ""
        raise OptionError(
            f"{name} cannot take examples from {source!r}{reason}. "
            f"Set examples to one of: {', '.join([*builtin, *splits, 'the path of a file'])}."
        )

    def scorers(self) -> Sequence[Scorer]:
        protocol = self.settings.protocol
        if protocol not in PROTOCOLS[self.family]:
            raise OptionError(
                f"{self.entry.name} lists the protocol {protocol!r}, which cannot score its questions. List "
                "unicode or leo under protocols in its catalogue. For the numbers in a question file, set "
                "tolerance."
            )
        return qa_scorers(protocol, self.family, self.options.caption_engine, self.settings.credit_blanks)


def spatial_evals_formats() -> dict[str, type[Format]]:
    return FORMATS
