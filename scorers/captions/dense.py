"""Dense captioning: the caption metrics, where a caption counts only if its object was located.

An object that was not located is a *miss*. It stays in the corpus with an empty caption between the two
marker words, which earns it some METEOR and ROUGE-L. Each metric exists at each IoU threshold, and under
its bare name with the boxes ignored. One that the predictions cannot give is undefined.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from spatial_evals.records import Item, Prediction
from spatial_evals.scorers.boxes.geometry import THRESHOLDS
from spatial_evals.scorers.captions.forms import TextForm
from spatial_evals.scorers.captions.scorer import LONGEST_ANSWER, CaptionScorer, caption_metrics
from spatial_evals.scorers.metric import Reason, Statistics

# How each of Scan2Cap's four scorers writes a caption and its references, and what it counts as a hit.
#
# All put the plain words `sos` and `eos` around each text, and score them as words.

MAX_TOKENS = 30  # of a tokenised reference


@dataclass(frozen=True, slots=True)
class DenseProtocol:
    form: TextForm
    miss: str = "sos eos"  # the caption of an object that was not located, as it is scored
    tokenised: bool = False  # the references are the data set's tokens, not its descriptions
    reaches: Callable[[float, float], bool] = float.__ge__  # an IoU, a threshold


def joined(tokens: Sequence[str]) -> str:
    """A tokenised reference as text."""
    return " ".join(tokens[:MAX_TOKENS])


def _marked(text: str) -> str:
    return f"sos {text} eos"


def _vocabulary(text: str) -> str:
    return _marked(text) if text else "sos eos"


def _leo(text: str) -> str:
    # In this order, so that a caption's last stop is set apart too.
    return _marked(text).replace(". ", " . ")


def _chatscene(text: str) -> str:
    return _marked(text.replace("\n", " "))


def _chatscene_reference(text: str) -> str:
    # The tokeniser looks at the next word's case to tell an abbreviation from a sentence's end.
    return _marked(". ".join(sentence.capitalize() for sentence in text.split(". ")))


def _video3d(text: str) -> str:
    # The double spaces that this makes must stay: ROUGE-L matches the empty words between them.
    return _marked(text.replace(".", " . ").replace(",", " , ").lower())


PROTOCOLS = {
    "chatscene": DenseProtocol(TextForm(_chatscene, _chatscene_reference, ptb=True)),
    "video3d": DenseProtocol(TextForm(_video3d, _video3d), miss=_video3d("")),
    "leo": DenseProtocol(TextForm(_leo, _marked, meteor_single_spaces=True), tokenised=True),
    "scan2cap": DenseProtocol(TextForm(_vocabulary, _marked), tokenised=True, reaches=float.__gt__),
}


# The scorer.

HIT = "hit"  # the key of a verdict in a reply

_UNTOKENISED = re.compile(r"[A-Z]|\w[.,](?: |$)")
_GATED = "A caption counts as empty unless its box has an IoU of {} with the object."
_SAME_BOX = 0.99  # an IoU
_ENOUGH_BOXES = 20  # to tell anything from their overlaps
_ENOUGH_VERDICTS = 100  # no detector hits so many objects without a miss
_FEW_HITS = 0.05  # of the boxes, at the lower threshold: no detector is that bad


# The IoU of a caption's box with its object's, another tool's verdict, or None where nothing is said.
Location = float | bool | None


class DenseCaptionScorer(CaptionScorer):
    """``locate`` tells where a prediction lies, and ``decided_at`` is the threshold behind any verdicts."""

    metrics = (
        *(
            metric
            for limit in reversed(THRESHOLDS)
            for metric in caption_metrics(f"_{limit}", _GATED.format(limit))
        ),
        *caption_metrics(remark="Boxes are ignored."),
    )
    count_names = tuple(f"missed_{limit}" for limit in THRESHOLDS)

    def __init__(
        self,
        protocol: str,
        locate: Callable[[Item, Prediction], Location],
        decided_at: float | None = None,
        engine: str = "builtin",
    ):
        self._protocol, self._locate = PROTOCOLS[protocol], locate
        self._decided_at = decided_at
        self._wants_tokens = protocol == "scan2cap"
        super().__init__(self._protocol.form, engine)

    def references(self, item: Item) -> Sequence[str]:
        return item.truth.tokenised if self._protocol.tokenised else item.references

    def is_doubtful(self, prediction: Prediction) -> bool:
        return bool(prediction.answer) and not re.search("[a-zA-Z0-9]", prediction.answer)

    def texts(
        self, items: Sequence[Item], predictions: Sequence[Prediction]
    ) -> tuple[list[str], list[tuple[str, ...]]]:
        """A caption without an English word is empty, and so earns what a miss does."""
        if self.credit_blanks is False:
            predictions = [replace(p, answer="") if p.ok and self.is_doubtful(p) else p for p in predictions]
        return super().texts(items, predictions)

    def statistics(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Statistics]:
        self.check()
        locations = list(map(self._locate, items, predictions))
        gates = _gates(predictions, locations, self._decided_at)
        hits = [
            {suffix: prediction.ok and self._is_hit(location, limit) for suffix, limit in gates.items()}
            for prediction, location in zip(predictions, locations, strict=True)
        ]
        captions, references = self.texts(items, predictions)
        miss = self._protocol.miss
        ngrams = [
            self._engine.ngram_statistics(texts, references) for texts in (captions, [miss] * len(items))
        ]
        rows = []
        for at, (prediction, location) in enumerate(zip(predictions, locations, strict=True)):
            row = self._remarks(prediction, location)
            for suffix, hit in hits[at].items():
                own = self._measure(captions[at] if hit else miss, references[at])
                own = ngrams[not hit][at] | own | {"missed": int(not hit)}
                row |= {name + suffix: value for name, value in own.items()}
            rows.append(row)
        return rows

    def _is_hit(self, location: Location, limit: float | None) -> bool:
        if isinstance(location, bool):
            return location
        return limit is None or (location is not None and self._protocol.reaches(location, limit))

    def _remarks(self, prediction: Prediction, location: Location) -> Statistics:
        """What the warnings are made from."""
        if isinstance(location, bool):
            row: Statistics = {"decided": 1}
        else:
            row = {"unlocated": int(prediction.ok)} if location is None else {"iou": location}
        if isinstance(prediction.reply, Mapping) and prediction.reply.get("box", True) is None:
            row["boxless"] = 1
        if prediction.ok and len(prediction.answer) > LONGEST_ANSWER:
            row["shortened"] = 1
        if prediction.ok and self._wants_tokens and _UNTOKENISED.search(prediction.answer):
            row["untokenised"] = 1
        return row

    def explain(self, item: Item, prediction: Prediction, statistics: Statistics) -> Iterator[Reason]:
        for limit in THRESHOLDS:
            if statistics.get(f"missed_{limit}"):
                metrics = [metric.name for metric in self.metrics if metric.name.endswith(f"_{limit}")]
                found = f", but at {statistics['iou']:.3f}" if statistics.get("iou") else ""
                text = (
                    f'The object is not located at IoU {limit}{found}, so "sos eos" is scored as its caption.'
                )
                yield Reason(metrics, "missed object", text)

    def signature_of(self, predictions: Sequence[Prediction]) -> dict[str, str]:
        has_verdicts = any(p.ok and isinstance(p.reply, Mapping) and HIT in p.reply for p in predictions)
        return {"hits": f"decided-{self._decided_at}"} if has_verdicts else {}

    def signature_from(self, rows: Sequence[Statistics]) -> dict[str, str]:
        """A file does not say that its model was given the true objects, but its boxes or verdicts do."""
        overlaps = _overlaps_of_boxes(rows)
        if len(overlaps) >= _ENOUGH_BOXES and min(overlaps) > _SAME_BOX:
            return {"candidates": "ground-truth"}
        return {"candidates": "all-hit"} if _are_all_hit(rows) else {}

    def counts(self, items: Sequence[Item], rows: Sequence[Statistics]) -> dict[str, int]:
        return {name: sum(row[name] for row in rows) for name in self.count_names if rows and name in rows[0]}

    def warnings(self, items: Sequence[Item], rows: Sequence[Statistics]) -> list[str]:
        missed = self.counts(items, rows)
        found = super().warnings(items, rows) + self._box_warnings(rows, has_thresholds=bool(missed))
        if any(missed.values()):
            each = " and ".join(
                f"{count:,} at IoU {name.partition('_')[2]}" for name, count in missed.items()
            )
            found.append(
                f"Of {len(rows):,} objects, the misses are {each}. As upstream has it, a miss is not a zero "
                'but the caption "sos eos", which earns some METEOR and ROUGE-L.'
            )
        if count := sum("untokenised" in row for row in rows):
            found.append(
                f"{count:,} of {len(rows):,} captions have capitals or attached punctuation. The protocol "
                "scan2cap expects lower-case tokens, and can halve the CIDEr of other text. Tokenise them, "
                "or use the protocol chatscene."
            )
        return found

    def _box_warnings(self, rows: Sequence[Statistics], has_thresholds: bool) -> list[str]:
        found = []
        overlaps = [row["iou"] for row in rows if "iou" in row]
        if min(_overlaps_of_boxes(rows), default=0) > _SAME_BOX:
            found.append(
                "Each caption is of a true object, so none had to be detected and the thresholds make no "
                "difference. Do not set these scores beside a detector's, as objects=predicted gives them."
            )
        if unlocated := sum(row.get("unlocated", 0) for row in rows):
            found.append(
                f"{unlocated:,} captions have no box, though others have, and are misses at each threshold."
                if has_thresholds
                else "No caption has a box, so there is no score at an IoU threshold, as papers report it. "
                "Add the field box or, if the model was told the objects, name its --context."
            )
        if _are_all_hit(rows):
            found.append(
                "Every object is said to be hit. Either the model was given the true objects, as by LEO's "
                "default, or the misses are left out. Do not set these scores beside a detector's."
            )
        hits = sum(iou >= THRESHOLDS[0] for iou in overlaps)
        if len(overlaps) >= _ENOUGH_BOXES and hits < _FEW_HITS * len(overlaps):
            found.append(
                "Hardly any box overlaps its object. Check that the boxes are in ScanNet's axis-aligned "
                "frame, in metres and with z up."
            )
        return found


def _overlaps_of_boxes(rows: Sequence[Statistics]) -> list[float]:
    return [row["iou"] for row in rows if "iou" in row and "boxless" not in row]


def _are_all_hit(rows: Sequence[Statistics]) -> bool:
    """Whether another tool's verdicts name no miss."""
    names = DenseCaptionScorer.count_names
    return len(rows) >= _ENOUGH_VERDICTS and all(
        "decided" in row and not any(map(row.get, names)) for row in rows
    )


def _gates(
    predictions: Sequence[Prediction], locations: Sequence[Location], decided_at: float | None
) -> Mapping[str, float | None]:
    """The thresholds that these predictions can be scored at, by the ending of the metrics' names."""
    if any(isinstance(location, bool) for location in locations):
        return {f"_{decided_at}": decided_at}  # their misses have no captions to score ungated
    if all(location is None for location in locations) and any(prediction.ok for prediction in predictions):
        return {"": None}
    return {**{f"_{limit}": limit for limit in THRESHOLDS}, "": None}
