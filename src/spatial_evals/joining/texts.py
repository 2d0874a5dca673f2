"""Finding the items that records describe by their scene and text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from itertools import cycle, pairwise
from typing import NamedTuple

from spatial_evals.errors import examples, warn_once
from spatial_evals.extend import fields
from spatial_evals.extend.format import Format
from spatial_evals.joining.records import Record
from spatial_evals.records import Item

# LEO rewrites its questions to the second person, so both sides are compared in it.
_SECOND_PERSON = {
    **{"i": "you", "me": "you", "my": "your", "mine": "yours", "myself": "yourself"},
    **{"am": "are", "m": "are", "re": "are", "was": "were"},
}
_WORD = re.compile(r"[^\W_]+")
_ORDER_EVIDENCE = 10  # records in the split's order, after which chance is ruled out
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


class Match(NamedTuple):
    """The items that a record may mean. It is ``sure`` if nothing about them is left unconfirmed."""

    items: Sequence[Item] = ()
    sure: bool = False


class Finder:
    """A split's items by scene and text. A scene is indexed when a record first needs it."""

    def __init__(self, items: Mapping[str, Item]):
        self.items = items
        self._indexes: dict[tuple[str, str], tuple[dict[str, list[Item]], int]] = {}

    @cached_property
    def by_scene(self) -> dict[str, list[Item]]:
        by_scene = defaultdict(list)
        for item in self.items.values():
            by_scene[item.scene_id].append(item)
        return dict(by_scene)

    def scene_of(self, record: Record) -> str:
        """The record's scene, which may be part of a path. Empty if it names none."""
        if (scene_id := record.scene_id) in self.by_scene:
            return scene_id
        paths = " ".join(str(record.row.fields.get(n, "")) for n in (*record.format.scene, *fields.VIDEOS))
        return next((part for part in re.split(r"[\s/\\.']", paths) if part in self.by_scene), scene_id)

    def agrees(self, record: Record, item: Item) -> bool:
        """Whether the record repeats the item's question."""
        texts = record.texts.values()
        return any(item.question.text in text for text in texts) or any(
            gist(own) in gist(text) for _, own in record.format.wordings(item) for text in texts
        )

    def match(self, record: Record) -> Match:
        index, longest = self._index(record.format, self.scene_of(record))
        for name, text in record.texts.items():
            is_prompt = name not in fields.DESCRIPTIONS
            if items := index.get(gist(text)) or (is_prompt and _within(text, index, longest)):
                return _narrowed(record, items)
        return Match()

    def _index(self, format: Format, scene_id: str) -> tuple[dict[str, list[Item]], int]:
        if (key := (format.name, scene_id)) not in self._indexes:
            index = defaultdict(list)
            for item in self.by_scene.get(scene_id, ()) if scene_id else self.items.values():
                pairs = format.wordings(item)
                for own in {gist(f"{start} {text}") for where, text in pairs for start in ("", where)} - {""}:
                    index[own].append(item)
            self._indexes[key] = index, max(map(len, index), default=0)
        return self._indexes[key]


def _within(prompt: str, index: Mapping[str, list[Item]], longest: int) -> list[Item]:
    """The items whose text makes whole sentences of the prompt, unless a longer one's includes those."""
    sentences = list(filter(None, map(gist, _SENTENCE_END.split(prompt))))
    found: dict[str, Item] = {}
    reached = 0
    for start in range(len(sentences)):
        key, items = "", []
        for end in range(start, min(start + 30, len(sentences))):
            if len(key := key + sentences[end]) > longest:
                break
            if key in index and end >= reached:
                reached, items = end + 1, index[key]
        found |= {item.id: item for item in items}
    return list(found.values())


def is_situated(record: Record, item: Item) -> bool:
    """Whether the record gives the item's situation, by itself or within a prompt."""
    texts = (record.situation, " ".join(record.texts.values()))
    if any(item.question.situation in text for text in texts):
        return True
    wordings = [gist(situation) for situation, _ in record.format.wordings(item)]
    return any(wording in text for text in map(gist, texts) for wording in wordings)


def _narrowed(record: Record, items: list[Item]) -> Match:
    stated = gist(record.situation)
    tests: list[Callable[[Item], bool]] = [
        lambda item: record.format.fits(record.unanswered, item),
        lambda item: is_situated(record, item),
        lambda item: gist(item.question.situation) == stated,
        lambda item: stated.endswith(gist(item.question.situation)),  # after a role prompt
        lambda item: any(text.strip() == record.question for _, text in record.format.wordings(item)),
        lambda item: item.question.choices == record.listed_texts(("options", "choices")),
        lambda item: item.references == record.listed_texts(),
        lambda item: set(item.references) == set(record.listed_texts()),
    ]
    for number, test in enumerate(tests):
        if len(items) > 1 and (number < 2 or not _are_repeats(items)):
            items = list(filter(test, items)) or items
    return Match(items, all(test(item) for item in items for test in tests[:2]))


def pair(records: Sequence[Record], finder: Finder, chosen: Collection[str]) -> tuple[Record, str] | None:
    """Give the records their items' ids. Returns any for which that would be a guess, with the reason."""
    if mute := next((record for record in records if not record.texts), None):
        return mute, f"no question to find it by (its fields: {mute.listed})"
    matches = [finder.match(record) for record in records]
    taken = {match.items[0].id for match in matches if match.sure and len(match.items) == 1}
    claims: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record, (items, sure) in zip(records, matches, strict=True):
        items = [item for item in items if item.id not in taken] or (items if sure else [])
        if record.format.flags.get("skip_unknown"):  # some are of other splits, so a likeness is not enough
            own = set(map(gist, record.listed_texts()))
            is_confirmed = sure or any(own.intersection(map(gist, item.references)) for item in items)
            items = items if is_confirmed and finder.scene_of(record) else []
        claims[tuple(item.id for item in items)].append(record)
    ties: dict[tuple[str, ...], list[Record]] = {}
    for ids, claimants in claims.items():
        order = sorted(ids, key=lambda item_id: len(ids) > len(claimants) and item_id not in chosen)
        for record, item_id in zip(claimants, cycle(order)):
            record.id = item_id
        if len(ids) > 1 and not _are_repeats([finder.items[item_id] for item_id in ids]):
            given = {repr([r.served, *map(r.row.fields.get, r.format.answer)]) for r in claimants}
            ties |= {ids: claimants} if len(given) > 1 or len(ids) != len(claimants) else {}
    if tied := sum(map(len, ties.values())):
        place = {item_id: number for number, item_id in enumerate(finder.items)}
        places = [place[record.id] for record in records if record.id]
        is_ordered = len(places) - tied >= _ORDER_EVIDENCE and all(a < b for a, b in pairwise(places))
        for ids, claimants in ties.items():
            if not (is_ordered or claimants[0].format.keeps_order) or len(ids) != len(claimants):
                return claimants[0], f"its scene and text are ambiguous: they fit {examples(ids)}"
        warn_once(f"{tied:,} records each fit several items, and are paired in order. To be sure, add ids.")
    if unsure := [r for r, match in zip(records, matches, strict=True) if r.id and not match.sure]:
        warn_once(
            f"{len(unsure):,} records are joined on their question, though they do not give its situation or "
            f"target as the data set does, first {unsure[0].where}. Add their ids to be certain."
        )
    return None


def _are_repeats(items: Sequence[Item]) -> bool:
    """Whether any answer scores alike against each of them."""
    truths = [(item.references, item.truth, item.group, item.tags, item.question.choices) for item in items]
    return truths.count(truths[0]) == len(truths) and (
        bool(items[0].references) or items[0].truth is not None
    )
