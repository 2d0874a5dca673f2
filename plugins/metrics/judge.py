"""The ``judge`` metric: a model's grade, from 0 to 100, for how far an answer agrees with its references.

A verdict holds ``judge`` (the model and its settings), ``case`` (a hash of the prompt), ``server`` (a hash of
its address), ``grades``, their rounded mean ``score``, and ``error`` if a request failed. An item with no
grade at all is a judge failure. It stays in the mean as 0, which makes the metric a lower bound, and is
counted and warned about.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from spatial_evals.data.catalogue import Entry
from spatial_evals.errors import InputError, OptionError, examples, logger
from spatial_evals.extend.metric_plugin import MetricPlugin
from spatial_evals.judge import prompt as judge_prompt
from spatial_evals.judge.options import JudgeOptions
from spatial_evals.options import Names, Settings
from spatial_evals.records import Item, Prediction, Prompt
from spatial_evals.scorers.blanks import MindsBlanks, is_blank, is_not_one_letter
from spatial_evals.scorers.metric import Metric, Reason, Statistics, Totals
from spatial_evals.signature import short_hash

_MEANING = "A judge model's mean grade, from 0 to 100, for how far each answer agrees with its references."
_HOW_TO_NAME = (
    "Name one, as in --judge openai/gpt-4o-mini (Inspect: -T judge=MODEL; "
    "lm-eval: --metadata spatial_judge=MODEL)."
)


class GradingOptions(JudgeOptions):
    judge_repeats: int | None = Field(
        default=None, ge=1, le=100, description="Grades averaged for each answer: 5 for mmvet3d, otherwise 1."
    )
    # The evaluation's own option, read here only to notice a judge that is asked for but not named.
    metrics: Names = Field(default=(), exclude=True, description=Settings.model_fields["metrics"].description)
    credit_blanks: bool = Field(
        default=False, exclude=True, description=Settings.model_fields["credit_blanks"].description
    )


def _mean_grade(totals: Totals) -> np.ndarray:
    # If the judge graded nothing, zero would describe the judge and not the model.
    judge_was_down = (totals.sum("judge_failed") > 0) & (totals.sum("judge_graded") == 0)
    return np.where(judge_was_down, np.nan, 100 * totals.mean("judge"))


class Judge(MindsBlanks, MetricPlugin):
    """Idle without a judge, unless it is the benchmark's headline: then stored verdicts may stand in."""

    options_model = GradingOptions
    options: GradingOptions
    standalone = False

    def __init__(self, entry: Entry, options: GradingOptions):
        super().__init__(entry, options)
        if options.judge is not None and entry.extractor in ("layout", "boxes"):
            raise OptionError(f"The judge grades text, and the answers of {entry.name} are not text.")
        if options.judge is None and "judge" in options.metrics and entry.headline != "judge":
            raise OptionError(f"The metric judge needs a judge model. {_HOW_TO_NAME}")
        self._client = None if options.judge is None else options.client()
        self.credit_blanks = options.credit_blanks
        self._repeats = options.judge_repeats or entry.settings.get("judge_repeats", 1)
        self._name = options.describe(prompt=judge_prompt.VERSION, repeats=self._repeats)
        # Hosts score the same replies many times over, and one run must give up only once.
        self._given_up: dict[str, Mapping[str, Any]] = {}
        if self._client or entry.headline == "judge":
            self.metrics = (Metric("judge", _mean_grade, "judge", meaning=_MEANING),)
            self.count_names = ("judge_failures", "judge_incomplete")

    def check(self) -> None:
        if self._client is None:
            raise OptionError(f"{self.entry.name} is scored by a judge model. {_HOW_TO_NAME}")
        self._client.check()

    def wants_judgement(self, prediction: Prediction) -> bool:
        # Whether a stored verdict still holds depends on the item too, so ``judge`` decides that.
        return self._client is not None and prediction.ok

    async def judge(self, item: Item, prediction: Prediction) -> Mapping[str, Any]:
        if self._answers_nothing(item, prediction):
            return {}
        prompt = self._prompt(item, prediction)
        case = _case(prompt)
        stored = prediction.judgement or {}
        verdict: dict[str, Any] = {"judge": self._name, "case": case}
        if self._client and self._client.server:  # one name may be two models on two servers
            verdict["server"] = short_hash([self._client.server])
        if "error" not in stored and all(
            stored.get(name, value if name == "server" else None) == value for name, value in verdict.items()
        ):
            return stored
        if case in self._given_up:
            return self._given_up[case]
        verdict |= await self._grades(prompt)
        if "error" in verdict:
            if not self._given_up:
                logger.warning(f"The judge failed on item {item.id}: {verdict['error']}. The run goes on.")
            self._given_up[case] = verdict
        return verdict

    def _answers_nothing(self, item: Item, prediction: Prediction) -> bool:
        answer = str(prediction.answer)
        is_empty = is_blank(answer) and not any(map(is_blank, item.references))
        return not self.credit_blanks and (is_empty or is_not_one_letter(item, answer))

    def is_doubtful(self, prediction: Prediction) -> bool:
        return is_blank(str(prediction.answer))

    def _prompt(self, item: Item, prediction: Prediction) -> Prompt:
        # A question file's columns only break the scores down, and must not move them.
        shown = replace(item, tags={}) if self.entry.is_question_file else item
        return judge_prompt.grading_prompt(shown, prediction)

    async def _grades(self, prompt: Prompt) -> dict[str, Any]:
        assert self._client is not None
        grades: list[float] = []
        failure = {}
        for repeat in range(self._repeats):
            answer = await self._client.ask(prompt, judge_prompt.read_grade, repeat)
            if answer.value is None:
                failure = {"error": answer.error}
                break
            grades.append(answer.value)
        return {"grades": grades, "score": round(sum(grades) / len(grades), 1) if grades else None, **failure}

    def measure(self, item: Item, prediction: Prediction) -> Statistics:
        if not prediction.ok or self._answers_nothing(item, prediction):
            return {"judge": 0.0, "judge_graded": 0, "judge_failed": 0}
        verdict = prediction.judgement
        if verdict is None:
            raise OptionError(
                f"{self.entry.name} is scored by a judge model, and item {item.id} has no stored verdict. "
                + _HOW_TO_NAME
            )
        if "case" in verdict and verdict["case"] != _case(self._prompt(item, prediction)):
            raise OptionError(
                f"The stored verdict on item {item.id} is for another answer, reference or prompt, "
                f"so a judge is needed. {_HOW_TO_NAME}"
            )
        score = verdict.get("score")
        if score is not None and not (isinstance(score, int | float) and 0 <= score <= 100):
            raise InputError(f"The stored verdict on item {item.id} has the score {score!r}, not 0 to 100.")
        row = {"judge": (score or 0) / 100, "judge_graded": int(score is not None)}
        row["judge_failed"] = 1 - row["judge_graded"]
        return row | ({"judge_error": verdict["error"]} if "error" in verdict else {})

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        if statistics.get("judge_failed"):
            text = "The judge gave no grade, so this counts as 0 whatever the answer is worth."
            yield Reason(["judge"], "the judge failed", text)

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {
            "judge_failures": sum(row["judge_failed"] for row in rows),
            "judge_incomplete": sum(row["judge_graded"] for row in rows if "judge_error" in row),
        }

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        warnings = []
        remedy = "Score again to retry them; the other grades are kept."
        if failed := [(item, row) for item, row in zip(items, rows, strict=True) if row["judge_failed"]]:
            effect = (
                f"They count as 0, so judge may be up to {100 * len(failed) / len(rows):.2f} points too low."
                if any(row["judge_graded"] for row in rows)
                else "It graded none, so judge is undefined."
            )
            warnings.append(
                f"The judge failed on {len(failed):,} of {len(rows):,} items "
                f"({examples(item.id for item, _ in failed)}): "
                f"{failed[0][1].get('judge_error', 'no score is stored')}. {effect} {remedy}"
            )
        if incomplete := self.counts(items, rows)["judge_incomplete"]:
            warnings.append(
                f"The judge gave fewer grades than asked for on {incomplete:,} of {len(rows):,} items. "
                f"Each has the mean of those it got. {remedy}"
            )
        return warnings

    def signature(self) -> dict[str, str]:
        return super().signature() | {"judge": self._name if self._client else "stored"}

    def signature_of(self, predictions: Sequence[Prediction]) -> dict[str, str]:
        names = sorted({str(p.judgement.get("judge", "stored")) for p in predictions if p.judgement})
        if len(names) > 1:
            raise OptionError(
                f"The stored verdicts come from several judges ({examples(names)}), and cannot be averaged. "
                f"One judge must grade them all. {_HOW_TO_NAME}"
            )
        return {"judge": names[0]} if names else self.signature()


def _case(prompt: Prompt) -> str:
    return hashlib.sha256(prompt.full_text.encode()).hexdigest()[:16]
