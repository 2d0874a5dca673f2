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

# The built-in few-shot examples. They are model-written for this project and describe no real scene.

_PAIRS = {
    "Where has the umbrella been left?": "behind door",
    "Where does the ironing board stand?": "next to washing machine",
    "Where is the spare pillow kept?": "on top of wardrobe",
    "Where can the step ladder be found?": "in corner of room",
    "Where is the wicker hamper?": "under sink",
    "Where does the calendar hang?": "on wall above desk",
    "How many stools stand at the breakfast bar?": "3",
    "How many drawers does the sideboard have?": "4",
    "How many lamps flank the daybed?": "2",
    "How many suitcases are stacked by the wardrobe?": "2",
    "How many easels face the window?": "1",
    "How many coat hooks are beside the entrance?": "5",
    "What color is the beanbag by the radiator?": "red",
    "What color is the runner in the hallway?": "dark blue",
    "What is the color of the bread bin?": "white",
    "What color are the cushions on the window seat?": "gray",
    "What color is the folding screen?": "brown",
    "What is the color of the piano stool?": "black",
    "What shape is the mat under the rocking chair?": "oval",
    "What shape is the mirror over the mantelpiece?": "round",
    "What shape is the workbench?": "rectangular",
    "What shape is the footstool by the fireplace?": "square",
    "What shape is the counter in the pantry?": "l shaped",
    "What shape is the umbrella stand?": "cylindrical",
    "What type of seat is at the drawing board?": "swivel chair",
    "What kind of table stands under the skylight?": "wooden table",
    "What type of bed is against the sloping wall?": "bunk bed",
    "What kind of door leads to the balcony?": "sliding glass door",
    "What type of lamp is behind the recliner?": "floor lamp",
    "What kind of bin is beside the shredder?": "recycling bin",
    "Can I reach the kettle without standing up?": "no",
    "Can I see the fireplace if I turn around?": "yes",
    "Can I walk straight to the balcony from here?": "no",
    "Can I rest my feet on the pouf from this seat?": "yes",
    "Can I watch the aquarium without turning my head?": "yes",
    "Can I touch the coat rack with my left hand?": "no",
    "Is the pantry door open or closed?": "closed",
    "Is the hat stand taller than the sideboard?": "yes",
    "Are the dumbbells on my left or my right?": "right",
    "Does the daybed touch the wall?": "no",
    "Is the number of stools at the bar odd or even?": "odd",
    "Am I nearer to the piano than to the window?": "yes",
    "Which way should I turn to face the fireplace?": "left",
    "Which is nearer to me, the cot or the dresser?": "dresser",
    "On which side of the stove is the spice rack?": "right",
    "Which way should I walk to reach the balcony?": "backward",
    "Which appliance sits on top of the dryer?": "iron",
    "Which is wider, the bench or the sideboard?": "sideboard",
    "What is leaning against the sideboard?": "guitar",
    "What stands between the two recliners?": "small side table",
    "What is mounted above the workbench?": "shelf",
    "What lies at the foot of the daybed?": "backpack",
    "What is directly opposite the fireplace?": "couch",
    "What would I use to dry my hands in this pantry?": "towel",
    "Name the object under the coat hooks.": "shoe rack",
    "How are the stools arranged?": "in a row",
    "How full is the wine rack?": "empty",
}


# Choosing examples.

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


EXAMPLES = tuple(Example(question, answer) for question, answer in _PAIRS.items())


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
