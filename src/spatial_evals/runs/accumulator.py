"""Scoring inside a training loop: collect predictions batch by batch, then compute."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from spatial_evals.errors import InputError, OptionError, examples, inform
from spatial_evals.evaluation import Evaluation
from spatial_evals.judge.options import with_reading
from spatial_evals.options import EXTERNAL, choose
from spatial_evals.records import Prediction, Reply
from spatial_evals.report import Report
from spatial_evals.run import Run
from spatial_evals.runs.responses import given_reply
from spatial_evals.scorers.metric import SceneTable
from spatial_evals.scorers.resampling import combine

_MOST_PADDING = 8  # items that a sampler may repeat to even out its shares, however small the split
_SCALARS = frozenset((str, float, int, bool, type(None)))


class Accumulator:
    """Predictions for one benchmark, by item id. ``options`` are those of ``spatial-evals score``.

    Scores cover the items given, each once. With ``strict``, every item must be given, and an item may
    not get two different answers. ``malformed="wrong"`` counts a value that is no answer, such as a box
    with a NaN, as unparsed instead of raising.
    """

    def __init__(
        self,
        benchmark: str,
        /,
        *,
        strict: bool = False,
        malformed: Literal["raise", "wrong"] = "raise",
        **options: Any,
    ):
        choose("value of malformed", malformed, ("raise", "wrong"), "Accumulator")
        self.strict = strict
        self.malformed = malformed
        self.evaluation = Evaluation(
            benchmark, **{"context": EXTERNAL, "extract": "none", **with_reading(options)}
        )
        if not self.evaluation.has_answers:
            raise OptionError(f"{self.evaluation.label} has no public answers. Choose another split.")
        # Missing data should stop a run now, and not after an epoch of training.
        self._items = self.evaluation.items
        self.evaluation.check_scoring()
        self._predictions: dict[str, Prediction] = {}
        self._notes: tuple[str, ...] = ()
        self._repeated: frozenset[str] = frozenset()

    @property
    def ids(self) -> list[str]:
        """The id of every item to predict, in the benchmark's order."""
        return [item.id for item in self._items]

    @property
    def missing_ids(self) -> list[str]:
        """The ids that have no prediction yet."""
        return [item.id for item in self._items if item.id not in self._predictions]

    def update(self, ids: Any, predictions: Any = None) -> None:
        """Add a batch: a mapping from id to prediction, or the ids and then the predictions.

        Lists, arrays and tensors all do, and a ``Reply`` says how a call ended.
        If this raises, nothing of the batch is kept.
        """
        self._add([self._predict(reply) for reply in replies_of(ids, predictions)])

    def merge(self, *others: Accumulator) -> Accumulator:
        """Add the predictions of other accumulators with the same options. Returns this one."""
        whole = self.evaluation.benchmark.items
        own, *theirs = (
            one.evaluation.recipe(one.evaluation.signature_fields(one.evaluation.benchmark.items))
            for one in (self, *others)
        )
        if changes := [change for recipe in theirs for change in own.differences(recipe)]:
            raise OptionError(f"Cannot merge accumulators with another {changes[0].name}: {changes[0]}.")
        if len({one.evaluation.settings.box_format for one in (self, *others)}) > 1:
            raise OptionError("Cannot merge accumulators with another box_format.")
        self._add([prediction for other in others for prediction in other._predictions.values()])
        # Shards of a split add up to more than any one of them.
        covered = {item.id for part in (self, *others) for item in part._items}
        self._items = [item for item in whole if item.id in covered]
        return self

    def reset(self) -> None:
        """Forget every prediction, as between epochs."""
        self._predictions, self._notes, self._repeated = {}, (), frozenset()

    def compute(self) -> dict[str, float]:
        """Each metric from 0 to 100, NaN where it is undefined. ``report`` adds intervals and counts."""
        _, items = self.evaluation.measure(self._run())
        metrics = self.evaluation.metrics
        if not items:
            return {metric.name: math.nan for metric in metrics}
        values = combine(metrics, SceneTable([i.statistics for i in items], [i.scene_id for i in items]))
        return {metric.name: float(value) for metric, (value,) in zip(metrics, values, strict=True)}

    def report(self) -> Report:
        """The full report, as ``spatial-evals score --partial`` gives it."""
        return self.evaluation.score(self._run())

    def _predict(self, reply: Reply) -> Prediction:
        items = self.evaluation.items_by_id
        if reply.id not in items:
            raise InputError(
                f"{self.evaluation.label} has no item {reply.id[:60]!r}. "
                f"Its ids look like {next(iter(items))}, and the property ids lists them."
            )
        try:
            return self.evaluation.predict(reply, self.malformed)
        except InputError as error:
            raise InputError(f'{error} To count such predictions as wrong, pass malformed="wrong".') from None

    def _add(self, batch: Iterable[Prediction]) -> None:
        new: dict[str, Prediction] = {}
        repeated = []
        for prediction in batch:
            first = (
                new.get(prediction.id)
                or self._predictions.get(prediction.id)
                or new.setdefault(prediction.id, prediction)
            )
            if first.status == "failed" and first.call:  # a failed call gives way to its retry
                new[prediction.id] = prediction
            elif first is not prediction:
                repeated.append(prediction.id)
                if _scored_part(first) == _scored_part(prediction):
                    continue
                remedy = "Call reset() between evaluations."
                if self.strict:
                    raise InputError(f"{prediction.id} already has a different prediction. {remedy}")
                self._notes = (
                    f"Items of {self.evaluation.label} got a second, different prediction. "
                    f"The first counts. {remedy}",
                )
                inform(*self._notes)
        self._predictions |= new
        if repeated:
            self._repeated = self._repeated.union(repeated)

    def _run(self) -> Run:
        if self.strict and (missing := self.missing_ids):
            raise InputError(
                f"{len(missing):,} of {len(self._items):,} items of {self.evaluation.label} have no "
                f"prediction: {examples(missing)}. Strict mode needs them all."
            )
        if self._notes:
            refuse_second_epoch(self.evaluation.label, len(self._repeated), len(self._predictions))
        asked = [item.id for item in self._items if item.id in self._predictions]
        return Run(self.evaluation.options, asked, list(self._predictions.values()), notes=self._notes)

    def __copy__(self) -> Accumulator:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _predictions=dict(self._predictions))
        return twin

    def __deepcopy__(self, memo: Any) -> Accumulator:
        return copy.copy(self)  # ground truth and predictions never change, so copies share them

    def __getstate__(self) -> dict[str, Any]:
        # Without the ground truth, which the other process reads for itself.
        evaluation = self.evaluation
        return vars(self) | {"evaluation": (evaluation.entry.name, evaluation.options), "_items": self.ids}

    def __setstate__(self, state: dict[str, Any]) -> None:
        name, options = state["evaluation"]
        evaluation = Evaluation(name, **options)
        items = [evaluation.items_by_id[item_id] for item_id in state["_items"]]
        vars(self).update(state, evaluation=evaluation, _items=items)


def refuse_second_epoch(label: str, repeated: int, given: int) -> None:
    """For predictions of which some changed. The first ones count, and would be an earlier model's."""
    if repeated > max(_MOST_PADDING, given / 2):
        raise InputError(
            f"{repeated:,} of {given:,} items of {label} were given twice, some with another prediction. "
            "Call reset() between evaluations."
        )


def _scored_part(prediction: Prediction) -> Prediction:
    """Without the reply, unless that is a record of which the answer is only the text, as with a box."""
    says_more = type(prediction.reply) is dict and isinstance(prediction.answer, str)
    return prediction if says_more else replace(prediction, reply=None)


def replies_of(ids: Any, predictions: Any = None) -> Iterator[Reply]:
    """A batch as replies that hold plain Python values, and so keep no tensor or its graph alive."""
    if predictions is None and isinstance(ids, Mapping):
        ids, predictions = list(ids), list(ids.values())
    ids, predictions = (
        _plain(column) if hasattr(column, "tolist") else column for column in (ids, predictions)
    )
    if any(
        isinstance(column, str | Mapping) or not isinstance(column, Iterable) for column in (ids, predictions)
    ):
        raise InputError("Give a mapping from id to prediction, or a list of ids and a list of predictions.")
    ids, predictions = list(ids), list(predictions)
    if len(ids) != len(predictions):
        raise InputError(
            f"There are {len(ids):,} ids but {len(predictions):,} predictions. Give one for each id."
        )
    return map(given_reply, map(_id, ids), map(_plain, predictions))


def _id(value: Any) -> str:
    if type(value) is str:
        return value.strip()
    value = _plain(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        if not (isinstance(value, np.ndarray) and value.dtype == object):  # which may hold further arrays
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Reply):
        return replace(value, content=_plain(value.content))
    if isinstance(value, (list, tuple)):
        return [part if type(part) in _SCALARS else _plain(part) for part in value]
    return {key: _plain(part) for key, part in value.items()} if isinstance(value, Mapping) else value
