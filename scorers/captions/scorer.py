"""BLEU-1 to 4, METEOR, ROUGE-L and CIDEr.

Each item's own scores are the statistics ``meteor``, ``rouge_l`` and ``cider``, unscaled. Corpus BLEU and
METEOR are not means of item scores: they come from the sums of ``bleu_counts`` and ``meteor_totals``.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.blanks import MindsBlanks, is_blank, is_not_one_letter
from spatial_evals.scorers.captions.engine import Engine
from spatial_evals.scorers.captions.forms import RAW, TextForm
from spatial_evals.scorers.captions.meteor import meteor, meteor_of_item, meteor_totals
from spatial_evals.scorers.captions.ngrams import ORDERS, bleu
from spatial_evals.scorers.memo import memoised
from spatial_evals.scorers.metric import Metric, Statistics, Totals, measured_again, warning_about

LONGEST_ANSWER = 20_000  # characters; the caption metrics ignore the rest
FEW_ITEMS = 20  # too few to tell CIDEr which words are rare
_ENGLISH, _WORDS = re.compile("[a-zA-Z0-9]"), re.compile(r"\w+")
_MEANINGS = (
    *(
        f"BLEU-{order}: how many of the answers' {runs} the references have, with a penalty for brevity."
        for order, runs in enumerate(
            ["words", *(f"runs of up to {n} words" for n in range(2, ORDERS + 1))], 1
        )
    ),
    "METEOR: words in common with a reference, counting stems, synonyms and paraphrases, and minding order.",
    "ROUGE-L: the longest sequence of words in common with a reference, as an F-score.",
    "CIDEr: runs of up to 4 words in common with the references, rare ones weighing more. It can pass 100.",
)


def _corpus_bleu(totals: Totals, key: str, order: int) -> np.ndarray:
    return 100 * bleu(totals.sum(key), order)


def _bleu_trials(totals: Totals, key: str, order: int) -> np.ndarray:
    """The answers' longest n-grams, which short answers lack. With no match, BLEU is only its smoothing."""
    sums = totals.sum(key)
    return np.where(sums[:, order - 1] > 0, sums[:, ORDERS + order - 1], 0)


def _corpus_meteor(totals: Totals, key: str) -> np.ndarray:
    sums = totals.sum(key)
    return np.where(sums[:, -1] > 0, 100 * meteor(*sums.T), 0.0)


def caption_metrics(suffix: str = "", remark: str = "") -> list[Metric]:
    """The seven metrics, with this ending on their names and on those of their statistics."""
    counts, totals = f"bleu_counts{suffix}", f"meteor_totals{suffix}"
    metrics = [
        *(
            Metric(
                f"bleu{order}{suffix}",
                partial(_corpus_bleu, key=counts, order=order),
                counts,
                trials=partial(_bleu_trials, key=counts, order=order),
            )
            for order in range(1, ORDERS + 1)
        ),
        Metric(f"meteor{suffix}", partial(_corpus_meteor, key=totals), totals),
        Metric.mean(f"rouge_l{suffix}"),
        Metric.mean(f"cider{suffix}", bounds=(0, 1000)),
    ]
    return [
        replace(metric, meaning=f"{meaning} {remark}".strip(), grades=False)
        for metric, meaning in zip(metrics, _MEANINGS, strict=True)
    ]


def _answers_nothing(item: Item, given: str, cleaned: str, references: Sequence[str]) -> bool:
    if _ENGLISH.search(cleaned) and not is_blank(given):
        return is_not_one_letter(item, given)
    if is_blank(cleaned):
        return not (cleaned.strip() and cleaned in references)  # a symbol may be the right answer
    # Text in another script may share nothing but its commas with a reference.
    return is_blank(given) or set(_WORDS.findall(cleaned)).isdisjoint(_WORDS.findall(" ".join(references)))


class CaptionScorer(MindsBlanks):
    """Scores raw strings unless given another form. An item without an answer has no words and scores 0."""

    metrics: Sequence[Metric] = tuple(caption_metrics())
    within = measured_again  # upstream scores each question type as a corpus, which changes CIDEr's weights

    def __init__(self, form: TextForm = RAW, engine: str = "builtin", credit_blanks: bool | None = None):
        self.form = form
        self.credit_blanks = credit_blanks
        self._engine_name = engine
        self._engine = Engine()
        if engine == "pycocoevalcap":
            from spatial_evals.scorers.captions.coco_engine import CocoEngine

            self._engine = CocoEngine()
        self._measure = memoised(self._measure_afresh)

    def check(self) -> None:
        self._engine.check()

    def signature(self) -> dict[str, str]:
        engine = {} if self._engine_name == "builtin" else {"captions": self._engine_name}
        return super().signature() | engine

    def is_doubtful(self, prediction: Prediction) -> bool:
        if _ENGLISH.search(prediction.answer):
            return False
        return not self.form.answer(prediction.answer[:LONGEST_ANSWER]).replace(" ", "").isalnum()

    def references(self, item: Item) -> Sequence[str]:
        """The texts that an item's answer is compared with."""
        return item.references

    def texts(
        self, items: Sequence[Item], predictions: Sequence[Prediction]
    ) -> tuple[list[str], list[tuple[str, ...]]]:
        """The answers and the references as the metrics see them."""
        answers = [self.form.answer(p.answer[:LONGEST_ANSWER]) if p.ok else "" for p in predictions]
        references = [self.form.reference(text) for item in items for text in self.references(item)]
        if self.form.ptb:
            answers, references = self._engine.tokenise(answers), self._engine.tokenise(references)
        remaining = iter(references)
        return answers, [tuple(islice(remaining, len(self.references(item)))) or ("",) for item in items]

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        self.check()
        answers, references = self.texts(items, predictions)
        rows = self._engine.ngram_statistics(answers, references)
        withholds = self.credit_blanks is False
        for item, prediction, answer, texts, row in zip(
            items, predictions, answers, references, rows, strict=True
        ):
            row |= self._measure(answer, texts)
            if withholds and prediction.ok and _answers_nothing(item, prediction.answer, answer, texts):
                self._withhold(row, texts)
            if not prediction.ok:
                row["rouge_l"] = 0.0  # upstream's blank is one empty word, which a reference can hold too
            elif len(prediction.answer) > LONGEST_ANSWER:
                row["shortened"] = 1
        return rows

    def _withhold(self, row: Statistics, references: tuple[str, ...]) -> None:
        """Take away an answer's matches. Its length stays, so one without any is scored as by upstream."""
        if row["meteor"]:
            row |= self._measure("", references)
        row |= {"rouge_l": 0.0, "cider": 0.0, "bleu_counts": [0] * ORDERS + row["bleu_counts"][ORDERS:]}

    def _measure_afresh(self, answer: str, references: tuple[str, ...]) -> Statistics:
        sides: Sequence[str] = (answer, *references)
        if self.form.meteor_single_spaces:
            sides = [" ".join(text.split()) for text in sides]
        counts = self._engine.meteor_counts(sides[0], sides[1:])
        return {
            "meteor_totals": list(meteor_totals(counts)),
            "meteor": meteor_of_item(counts),
            "rouge_l": self._engine.rouge_l(answer, references),
        }

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        warnings, names = [], [metric.name for metric in self.metrics]
        if 0 < len(rows) < FEW_ITEMS:
            text = (
                f"CIDEr over fewer than {FEW_ITEMS} items is not meaningful, and this has {len(rows)}: "
                "its word weights come from the items scored, so one item alone gets 0. Score more items."
            )
            warnings.append(warning_about((name for name in names if name.startswith("cider")), text))
        if count := sum("shortened" in row for row in rows):
            text = (
                f"The caption metrics read the first {LONGEST_ANSWER:,} characters of an answer. "
                f"Answers that are longer: {count:,}."
            )
            warnings.append(warning_about(names, text))
        return warnings
