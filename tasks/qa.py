"""What the open-ended question benchmarks share: one prompt and the scoring protocols."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from spatial_evals.benchmark import Benchmark
from spatial_evals.options import Options
from spatial_evals.records import Presentation, Prompt, Question
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.protocols import qa_scorers


class QAOptions(Options):
    caption_engine: Literal["builtin", "pycocoevalcap"] = Field(
        default="builtin", description="Who computes the caption metrics. pycocoevalcap needs Java."
    )


class QuestionAnswering(Benchmark):
    options_model: ClassVar[type[Options]] = QAOptions
    # Several upstream scorers treat the two families differently.
    family: ClassVar[Literal["scanqa", "sqa3d"]] = "sqa3d"
    instruction: ClassVar[str] = "Reply with the answer alone: a single word or a short phrase."

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        opening = "Answer a question about an indoor scene."
        if not scene.text and not scene.images:
            opening += " The scene is not shown, so give the most likely answer."
        situation = [f"Situation: {question.situation}"] if question.situation else []
        ending = [*situation, f"Question: {question.text}", *question.choices, self.instruction]
        return Prompt("\n\n".join(filter(None, [opening, scene.text, "\n".join(ending)])), scene.images)

    def scorers(self) -> Sequence[Scorer]:
        return qa_scorers(self.settings.protocol, self.family, self.options.caption_engine)
