"""Few-shot examples: text only, chosen by question type, and never from the evaluated split."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from spatial_evals.errors import OptionError, warn_once
from spatial_evals.files.rows import read_rows
from spatial_evals.records import Item, Question
from spatial_evals.signature import short_hash, with_options

BUILTIN = "builtin"

# The first that fits. Those found anywhere in a question are the 2D-Cheating study's types.
_TYPES = {
    "where": r"\bwhere\b",
    "count": r"\bhow many\b",
    "color": r"\bwhat (?:is the )?colou?r\b",
    "shape": r"\bwhat (?:is the )?shape\b",
    "kind": r"\bwhat (?:type|kind)\b",
    "can": r"^can\b",
    "yes or no": r"^(?:is|are|am|do|does)\b",
    "which": r"\bwhich\b",
    "what": r"\bwhat\b",
}


@dataclass(frozen=True, slots=True, order=True)
class Example:
    question: str
    answer: str
    situation: str = ""
    choices: tuple[str, ...] = ()
    scene_id: str = ""

    def lines(self) -> list[str]:
        situation = [f"Example situation: {self.situation}"] if self.situation else []
        lines = [
            *situation,
            f"Example question: {self.question}",
            *self.choices,
            f"Example answer: {self.answer}",
        ]
        return list(map(_one_line, lines))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _type(question: str) -> str:
    words = _words(question)
    return next((name for name, pattern in _TYPES.items() if re.search(pattern, words)), "other")


def examples_of(items: Iterable[Item]) -> list[Example]:
    questions = ((item.question, item.references[0]) for item in items if item.references)
    return [Example(q.text, answer, q.situation, q.choices, q.scene_id) for q, answer in questions]


def read_examples(path: Path) -> list[Example]:
    """Records with ``question`` and ``answer`` or ``answers``, as in ScanQA's training file."""
    found = []
    for row in read_rows(path):
        question, answers = row.text("question"), row.texts("answers" if row.has("answers") else "answer")
        if not question.strip() or not answers or not answers[0].strip():
            raise row.error("an example needs a question and an answer, and one of them is blank.")
        situation = row.text("situation") if row.has("situation") else ""
        choices = row.texts("choices") if row.has("choices") else ()
        scene_id = row.id("scene_id") if row.has("scene_id") else ""
        found.append(
            Example(_one_line(question), _one_line(answers[0]), _one_line(situation), choices, scene_id)
        )
    return found


class FewShot:
    """Every question of one type gets the same examples, whatever the subset, shard or order of the file."""

    def __init__(
        self, source: str, pool: Iterable[Example], evaluated: Sequence[Item], shots: int, seed: int
    ):
        self._source, self._shots, self._seed = source, shots, seed
        questions = {_words(item.question.text) for item in evaluated}
        scenes = {item.scene_id for item in evaluated}
        given = set(pool)
        usable = [e for e in given if _words(e.question) not in questions and e.scene_id not in scenes]
        overlap = (
            f"{len(given) - len(usable):,} of its {len(given):,} examples share a question or a scene with "
            "the evaluated split and are left out."
        )
        if len(usable) < shots:
            raise OptionError(
                f"shots={shots} needs more examples than the {len(usable):,} that {source} can give. "
                + (f"{overlap} Use training data." if len(usable) < len(given) else "Ask for fewer.")
            )
        if len(usable) < len(given) and source != BUILTIN:
            warn_once(f"{source}: {overlap}")
        texts = {example: json.dumps(astuple(example)) for example in usable}
        self._hash = short_hash(sorted(texts.values()))
        self._by_type: dict[str, list[Example]] = {}
        self._shuffled = sorted(
            usable, key=lambda example: (short_hash([str(seed), texts[example]]), example)
        )
        for example in self._shuffled:
            self._by_type.setdefault(_type(example.question), []).append(example)

    def text(self, question: Question) -> str:
        """Examples of the question's own type, after as many of other types as make up the number."""
        own = self._by_type.get(_type(question.text), [])[: self._shots]
        others = [example for example in self._shuffled[: self._shots] if example not in own]
        chosen = others[: self._shots - len(own)] + own
        opening = "These examples are about other scenes. They show only the form of a good answer."
        return "\n".join([opening, *(line for example in chosen for line in example.lines())])

    def describe(self) -> str:
        source = "file" if Path(self._source).is_absolute() else self._source
        return with_options(str(self._shots), {"examples": f"{source}-{self._hash}", "seed": self._seed})
