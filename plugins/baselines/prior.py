"""``spatial/prior``: answers from a question's first words, and never looks at the scene."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from spatial_evals.analysis.audit.prior import Prior, fitting_items, other_split
from spatial_evals.errors import OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.options import EXTERNAL
from spatial_evals.plugins.baselines.reading import read_question

_TELLTALE_RUN = 20  # so many questions of the fitted split, and none from elsewhere, are no accident
_EXAMPLE = "-M benchmark=sqa3d -M split=val in Inspect, or --model_args benchmark=sqa3d,split=val in lm-eval"


def _key(situation: str, question: str) -> str:
    return " ".join(f"{situation}|{question}".split())


class TextPrior:
    """Fitted on ``split``; by default on one that is at hand and is not the benchmark's default."""

    def __init__(
        self,
        benchmark: str | None = None,
        split: str | None = None,
        data_dir: str | Path | None = None,
        seed: int = 0,
    ):
        if benchmark is None:
            raise OptionError(f"spatial/prior needs a benchmark to be fitted on, as in {_EXAMPLE}.")
        split = split or other_split(Evaluation(benchmark, context=EXTERNAL, data_dir=data_dir, seed=seed))
        if split is None:
            raise OptionError(
                f"No second split of {benchmark} with answers in words is in the data folder. "
                f"Name a benchmark and a split to fit on, as in {_EXAMPLE}."
            )
        items = fitting_items(benchmark, split, data_dir=data_dir, seed=seed)
        self._prior = Prior(items)
        self._fitted_on = f"{benchmark} {split}"
        self._scenes_asking: dict[str, set[str]] = defaultdict(set)
        for item in items:
            self._scenes_asking[_key(item.question.situation, item.question.text)].add(item.scene_id)
        self._recognised: set[str] = set()
        self._met_new_question = False

    def __call__(self, prompt: str) -> str:
        asked = read_question(prompt)
        self._refuse_own_split(_key(asked.situation, asked.question))
        return self._prior.answer(asked.question)

    def _refuse_own_split(self, key: str) -> None:
        """A model is not told which split is run, so the questions have to show it."""
        scenes = self._scenes_asking.get(key, ())
        if not scenes:
            self._met_new_question = True
        elif len(scenes) == 1:  # a wording that many scenes share may well recur in another split
            self._recognised.add(key)
        if len(self._recognised) >= _TELLTALE_RUN and not self._met_new_question:
            raise OptionError(
                f"spatial/prior was fitted on {self._fitted_on}, and every question so far is from there, "
                "so its score would be inflated. Fit it on a split that is not being evaluated."
            )
