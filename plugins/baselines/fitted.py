"""The baselines that learn answers from another split's questions, and never look at the scene."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL
from spatial_evals.plugins.baselines.reading import Asked, read_question
from spatial_evals.records import Item
from spatial_evals.runs.blind_models import Classifier, Prior, fitting_items, other_split

_TELLTALE_RUN = 20  # so many questions of the fitted split in a row are no accident
_EXAMPLE = "-M benchmark=sqa3d -M split=val in Inspect, or --model_args benchmark=sqa3d,split=val in lm-eval"


def _key(situation: str, question: str) -> str:
    return " ".join(f"{situation}|{question}".split())


class FittedBaseline(ABC):
    """Fitted on ``split``; by default on one that is at hand and is not the benchmark's default."""

    name: ClassVar[str]
    telltale_start: ClassVar[int] = _TELLTALE_RUN  # the run that suffices if nothing came before it

    def __init__(
        self,
        benchmark: str | None = None,
        split: str | None = None,
        data_dir: str | Path | None = None,
        seed: int = 0,
    ):
        if benchmark is None:
            raise OptionError(f"{self.name} needs a benchmark to be fitted on, as in {_EXAMPLE}.")
        split = split or other_split(Evaluation(benchmark, context=EXTERNAL, data_dir=data_dir, seed=seed))
        if split is None:
            raise OptionError(
                f"No second split of {benchmark} with answers in words is in the data folder. "
                f"Name a benchmark and a split to fit on, as in {_EXAMPLE}."
            )
        items = fitting_items(benchmark, split, data_dir=data_dir, seed=seed)
        self._fit(items)
        self._fitted_on = f"{benchmark} {split}"
        self._scenes_asking: dict[str, set[str]] = defaultdict(set)
        for item in items:
            self._scenes_asking[_key(item.question.situation, item.question.text)].add(item.scene_id)
        self._recognised: set[str] = set()
        self._telltale = self.telltale_start

    @abstractmethod
    def _fit(self, items: Sequence[Item]) -> None: ...

    @abstractmethod
    def _answer(self, asked: Asked) -> str: ...

    def __call__(self, prompt: str) -> str:
        asked = read_question(prompt)
        self._refuse_own_split(_key(asked.situation, asked.question))
        return self._answer(asked)

    def _refuse_own_split(self, key: str) -> None:
        """A model is not told which split is run, so the questions have to show it."""
        scenes = self._scenes_asking.get(key, ())
        if not scenes:
            self._recognised.clear()
            self._telltale = _TELLTALE_RUN
        elif len(scenes) == 1:  # a wording that many scenes share may well recur in another split
            self._recognised.add(key)
        if len(self._recognised) >= self._telltale:
            raise OptionError(
                f"{self.name} was fitted on {self._fitted_on}, and {len(self._recognised)} questions in a "
                "row are from there, so its score would be inflated. Fit it on a split that is not being "
                "evaluated."
            )


class TextPrior(FittedBaseline):
    """The commonest answer to questions that start alike."""

    name = "spatial/prior"

    def _fit(self, items: Sequence[Item]) -> None:
        self._prior = Prior(items)

    def _answer(self, asked: Asked) -> str:
        return self._prior.answer(asked.question)


class LearnedBaseline(FittedBaseline):
    """A classifier on all the words of a question and its situation: the audit's blind floor."""

    name = "spatial/learned"
    telltale_start = 5  # it remembers much of its split, so even a short run there would mislead

    def _fit(self, items: Sequence[Item]) -> None:
        self._classifier = Classifier(items)

    def _answer(self, asked: Asked) -> str:
        return self._classifier.answers([asked.situation], [asked.question])[0]
