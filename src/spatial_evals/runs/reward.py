"""A benchmark as a trainer's data set and reward."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, islice
from typing import TYPE_CHECKING, Any

from spatial_evals.errors import InputError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.benchmark import is_built_in
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.item_scores import item_scores
from spatial_evals.progress import tracked
from spatial_evals.records import Item, Prediction, Prompt, Reply
from spatial_evals.runs.hidden_ids import shown_id
from spatial_evals.runs.launch import refuse_exploring
from spatial_evals.scorers.answers import STRICT
from spatial_evals.scorers.answers.traces import without_reasoning
from spatial_evals.scorers.metric import Metric, Scorer

if TYPE_CHECKING:
    import datasets

TRAIN = "train"
_LENIENT = ("em_refined", "em_guarded", "em_at_10", "accuracy_guarded")  # these credit part of an answer


class Reward:
    """Scores a trainer's completions from 0 to 1, each by itself. It takes an evaluation's options.

    The split is ``train`` unless another is named.
    """

    def __init__(self, benchmark: str, /, **options: Any):
        catalogue = load_catalogue()
        if TRAIN in catalogue.entry_with(*catalogue.unaliased(benchmark, options)).splits:
            options = {"split": TRAIN} | options
        self._is_split_chosen = "split" in options
        self._evaluation = evaluation = Evaluation(benchmark, **options)
        self.__name__ = benchmark  # trainers log a reward under this
        settings = evaluation.settings
        lenient = {"extract=none": settings.extract == "none", "reader": evaluation.reader}
        lenient |= {"credit_blanks": settings.credit_blanks, "likelihood": settings.likelihood}
        if name := next(filter(lenient.get, lenient), None):
            raise OptionError(f"A reward reads each completion by its own strict rule. Leave out {name}.")
        self._scorer, self._metric = _measure_of(evaluation)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.__name__, self._evaluation.options)

    @cached_property
    def _items(self) -> list[Item]:
        """Less those that only serve a group's score."""
        items = self._evaluation.items
        self._evaluation.benchmark.prepare_scoring(items)
        rows = self._scorer.statistics(items, [Prediction(item.id, "missing") for item in items])
        return [item for item, row in zip(items, rows, strict=True) if self._metric.statistic in row]

    @cached_property
    def _by_id(self) -> dict[str, Item]:
        """By an export's id too."""
        return {key: item for item in self._items for key in (item.id, shown_id(self._evaluation, item.id))}

    def dataset(self, chat: bool = False) -> datasets.Dataset:
        """The columns ``id``, ``prompt`` and any ``images``. With ``chat``, prompts are lists of messages."""
        import datasets

        evaluation = self._evaluation
        if not self._is_split_chosen:
            raise OptionError(
                f"{self.__name__} has no train split, and a model that trains on its items cannot be tested "
                f"on them. If you mean to, give split={evaluation.settings.split!r}."
            )
        refuse_exploring(evaluation, "A data set")
        if evaluation.asking_context.sends_points:
            raise OptionError("A data set holds text and pictures. For clouds, use `spatial-evals export`.")
        evaluation.check_prompts(self._items)
        evaluation.prepare(self._items)
        rows = (_row(i.id, evaluation.prompt(i), chat) for i in tracked(self._items, "Writing prompts"))
        # In parts, so that the prompts are in memory only once.
        parts = list(map(datasets.Dataset.from_list, iter(lambda: list(islice(rows, 1000)), [])))
        if not any(any(part["images"]) for part in parts):
            return datasets.concatenate_datasets(parts).remove_columns("images")
        pictures = datasets.Sequence(datasets.Image())
        return datasets.concatenate_datasets([part.cast_column("images", pictures) for part in parts])

    def __call__(self, completions: Iterable[Any], id: Iterable[Any], **_: Any) -> list[float]:
        """A completion is a text or a list of messages, and ``id`` has the item of each."""
        if isinstance(completions, str) or isinstance(id, str):
            raise InputError("Give a list of completions and a list of ids, even for one.")
        texts, items = list(map(_text_of, completions)), list(map(self._item, id))
        if len(texts) != len(items):
            raise InputError(f"There are {len(texts):,} completions and {len(items):,} ids. Give one each.")
        if is_built_in(type(self._evaluation.benchmark)):
            from spatial_evals.scorers.answers.marks import from_first_mark  # slow to load

            texts = [from_first_mark(without_reasoning(text)) for text in texts]
            return self._rewards(items, list(map(self._read, items, texts)))
        rewards = self._rewards(items, read := list(map(self._read, items, texts)))
        cases = zip(items, read, rewards, strict=True)
        return [0.0 if got and self._is_evasive(item, one, got) else got for item, one, got in cases]

    def _read(self, item: Item, text: str) -> Prediction:
        strict = STRICT.set(item)
        try:
            return self._evaluation.predict(Reply(item.id, text))
        finally:
            STRICT.reset(strict)

    def _is_evasive(self, item: Item, read: Prediction, reward: float) -> bool:
        """A plugin's rules may find the answer in a list. Then one entry earns as much, and another less."""
        from spatial_evals.scorers.answers.marks import after_firm_mark  # slow to load
        from spatial_evals.scorers.answers.reading import DOUBT

        benchmark, said = self._evaluation.benchmark, without_reasoning(str(read.reply))
        if is_built_in(benchmark.parse) and benchmark.entry.extractor in ("phrase", "letter", "number"):
            said = str(read.answer)
        elif benchmark.settings.cot:
            said = after_firm_mark(said) or said
        if said.strip(". ").casefold() in map(str.casefold, benchmark.right_replies(item)):
            return False
        parts = [self._read(item, part) for part in {*re.split(r"[,;/|\n]| and ", said), *said.split()}]
        earned = self._rewards([item] * len(parts), parts)
        is_list = max(earned) >= reward > min(compress(earned, [part.ok for part in parts]), default=reward)
        return is_list or bool(DOUBT.search(said) or re.search(r"\b(?:or|not)\b", said, re.I))

    def _rewards(self, items: Sequence[Item], read: Sequence[Prediction]) -> list[float]:
        cases = [
            (at, form, prediction)
            for at, (item, prediction) in enumerate(zip(items, read, strict=True))
            for form in (self._forms(item) if prediction.ok else ())
        ]
        rewards = [0.0] * len(items)
        if cases:
            places, forms, predictions = zip(*cases, strict=True)
            for at, value in zip(places, self._values(forms, predictions), strict=True):
                rewards[at] = max(rewards[at], min(value, 1.0))  # which passes over NaN
        return rewards

    def _item(self, item_id: Any) -> Item:
        if (item := self._by_id.get(str(item_id))) is None:
            raise InputError(
                f"{str(item_id)[:80]!r} is no item of {self._evaluation.label} that can be rewarded. "
                "Give the reward the options of its data set."
            )
        return item

    def _forms(self, item: Item) -> list[Item]:
        """Upstream's exact match depends on the order of the references, so each is tried alone."""
        if self._metric.name != "em" or len(item.references) < 2:
            return [item]
        return [replace(item, references=(text,)) for text in dict.fromkeys(item.references)]

    def _values(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[float]:
        rows, metric = self._scorer.statistics(items, predictions), self._metric
        return list(map(metric.reward, rows)) if metric.reward else (item_scores(metric, rows) / 100).tolist()


def _row(item_id: str, prompt: Prompt, chat: bool) -> dict[str, Any]:
    parts = {"system": prompt.system, "user": prompt.text}
    messages = [{"role": role, "content": text} for role, text in parts.items() if text]
    images = [str(picture.path()) for picture in prompt.images]
    return {"id": item_id, "prompt": messages if chat else prompt.full_text, "images": images}


def _rebuilt(benchmark: str, options: Mapping[str, Any]) -> Reward:
    return Reward(benchmark, **options)


def _measure_of(evaluation: Evaluation) -> tuple[Scorer, Metric]:
    """The headline, or else the first metric, that says of one item alone how right it is."""
    fitting = {
        metric.name: (scorer, metric)
        for scorer in evaluation.scorers
        for metric in scorer.metrics
        if scorer.standalone and metric.grades and metric.higher_is_better and metric.name not in _LENIENT
    }
    if not fitting or (evaluation.entry.extractor == "text" and is_built_in(type(evaluation.benchmark))):
        reason = "its answers are secret" if not evaluation.has_answers else "no rule scores one item alone"
        raise OptionError(f"{evaluation.label} gives no reward: {reason}. Choose another split or benchmark.")
    return fitting.get(evaluation.entry.headline) or next(iter(fitting.values()))


def _text_of(completion: Any) -> str:
    """Of messages, the last one's text."""
    if isinstance(completion, list | tuple):
        completion = completion[-1] if completion else None
    if isinstance(completion, Mapping):
        completion = completion.get("content") if completion.get("role", "assistant") == "assistant" else None
    if isinstance(completion, list):
        return "".join(str(part.get("text") or "") for part in completion if isinstance(part, Mapping))
    if not isinstance(completion, str | None):
        raise InputError(f"A completion is a text or a list of messages, not {completion!r:.60}.")
    return completion or ""
