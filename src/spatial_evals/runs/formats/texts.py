"""Finding the items that a record's scene and text describe."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.records import Item
from spatial_evals.runs.formats import fields
from spatial_evals.runs.formats.records import Record

# LEO rewrites its questions to the second person, so both sides are compared in it.
_SECOND_PERSON = {
    **{"i": "you", "me": "you", "my": "your", "mine": "yours", "myself": "yourself"},
    **{"am": "are", "m": "are", "re": "are", "was": "were"},
}
_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r'[.?!:\n"“”<>。？！：]')


def _words(text: str) -> list[str]:
    return [_SECOND_PERSON.get(word, word) for word in _WORD.findall(text.lower())]


def gist(text: str) -> str:
    """The letters and digits, which survive a tool's tokenising and recasing."""
    return "".join(_words(text))


def shares_words(text: str, item: Item) -> bool:
    """Whether the text has at least half of the words of the item's question."""
    own = set(_words(item.question.text))
    return 2 * len(own.intersection(_words(text))) >= len(own)


@dataclass(frozen=True, slots=True)
class Match:
    """The items that a record may mean. It is ``sure`` if nothing about them is left unconfirmed."""

    items: Sequence[Item] = ()
    sure: bool = False


@dataclass
class _Index:
    items: dict[str, list[Item]] = field(default_factory=lambda: defaultdict(list))  # by gist
    openings: set[str] = field(default_factory=set)  # of the gists, with a power of two as length


class Finder:
    """A split's items by scene and text. A scene is indexed when a record first needs it."""

    def __init__(self, benchmark: Benchmark, items: dict[str, Item]):
        self.benchmark, self.items = benchmark, items
        self._indexes: dict[str, _Index] = {}

    @cached_property
    def _by_scene(self) -> dict[str, list[Item]]:
        by_scene = defaultdict(list)
        for item in self.items.values():
            by_scene[item.scene_id].append(item)
        return dict(by_scene)

    def scene_of(self, record: Record) -> str:
        """The record's scene, which may be part of a path. Empty if it names none."""
        if (scene_id := record.scene_id) in self._by_scene:
            return scene_id
        paths = " ".join(str(record.row.fields.get(name, "")) for name in (*fields.SCENES, *fields.VIDEOS))
        return next((part for part in re.split(r"[\s/\\.']", paths) if part in self._by_scene), scene_id)

    def agrees(self, record: Record, item: Item) -> bool:
        """Whether the record repeats the item's question."""
        texts = record.texts.values()
        return any(item.question.text in text for text in texts) or any(
            gist(own) in gist(text) for own in self.benchmark.wordings(item) for text in texts
        )

    def match(self, record: Record) -> Match:
        index = self._index(self.scene_of(record))
        for name, text in record.texts.items():
            whole = index.items.get(gist(text), [])
            if items := whole or (_within(text, index) if name in fields.PROMPTS else []):
                return self._narrowed(record, items)
        return Match()

    def _index(self, scene_id: str) -> _Index:
        if scene_id not in self._indexes:
            index = self._indexes[scene_id] = _Index()
            for item in self._by_scene.get(scene_id, ()) if scene_id else self.items.values():
                starts = ["", *self.benchmark.situations(item)]
                wordings = [f"{start} {text}" for start in starts for text in self.benchmark.wordings(item)]
                for key in dict.fromkeys(filter(None, map(gist, wordings))):
                    index.items[key].append(item)
                    index.openings.update(key[:size] for size in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512))
        return self._indexes[scene_id]

    def _narrowed(self, record: Record, items: list[Item]) -> Match:
        stated, told = gist(record.situation), gist(" ".join(record.texts.values()))

        def is_situated(item: Item) -> bool:
            wordings = list(map(gist, self.benchmark.situations(item)))
            return not wordings or any(wording in stated or wording in told for wording in wordings)

        tests: list[Callable[[Item], bool]] = [
            lambda item: self.benchmark.fits(record.unanswered, item),
            is_situated,
            lambda item: gist(item.question.situation) == stated,
            lambda item: stated.endswith(gist(item.question.situation)),  # after a role prompt
            lambda item: item.question.text.strip() == record.question,
            lambda item: item.question.choices == record.choices,
            lambda item: item.references == record.references,
            lambda item: set(item.references) == set(record.references),
        ]
        for test in tests:
            if len(items) > 1:
                items = list(filter(test, items)) or items
        return Match(items, all(test(item) for item in items for test in tests[:2]))


def _within(prompt: str, index: _Index) -> list[Item]:
    """The items whose text makes whole sentences of the prompt, unless a longer one's includes those."""
    sentences = list(filter(None, map(gist, _SENTENCE_END.split(prompt))))
    found: dict[str, Item] = {}
    reached = 0
    for start in range(len(sentences)):
        key, longest = "", None
        for end in range(start, min(start + 30, len(sentences))):
            key += sentences[end]
            if key[: min(1 << (len(key).bit_length() - 1), 512)] not in index.openings:
                break
            if key in index.items and end >= reached:
                longest = (end + 1, index.items[key])
        if longest:
            reached = longest[0]
            found |= {item.id: item for item in longest[1]}
    return list(found.values())
