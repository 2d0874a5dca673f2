"""What the judge of the perceptual protocol is asked, and which replies count."""

from __future__ import annotations

import hashlib
import json
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

PROMPT_VERSION = 1
SCORE_KEY = "overall_spatial_impression_similarity"

_SYSTEM = f"""\
You are a strict judge of reconstructed rooms. You get a reference picture of a room and some candidate \
pictures. Decide how closely each candidate's spatial layout matches the reference: which objects there \
are, where they stand, how they are turned and how large they are. Give no weight to realism, texture, \
style or small differences in lighting.

First give every candidate a whole-number score. Candidates may share a score.
1: a different kind of room altogether
2: the layout is largely wrong
3: roughly alike, but organised differently in key respects
4: mostly right, with local errors
5: very close to the reference

Then rank the candidates, with 1 for the best. No two may share a rank. Break a tie by your own view, and \
leave the scores as they are.

Reply with a JSON list and nothing else, one item for each candidate:
[{{"image_id": "<id>", "{SCORE_KEY}": <score>, "rank": <rank>}}]"""

_ABOUT_BOXES = """

The candidates are diagrams. Each shows the room from the reference's camera and from above. Green \
outlines are the true objects. Solid boxes are the candidate's: blue if paired with a true object, red if \
not. A short tick marks an object's front. The better the solid boxes fill the green outlines, the closer \
the layout."""


class Verdict(NamedTuple):
    score: int
    rank: int


def system_message(boxes: bool) -> str:
    return _SYSTEM + _ABOUT_BOXES if boxes else _SYSTEM


def image_ids(count: int) -> list[str]:
    return [f"image_{number}" for number in range(1, count + 1)]


def user_message(ids: Sequence[str]) -> str:
    return (
        f"The reference comes first, then the candidates {', '.join(ids)}. Give one item for each candidate."
    )


def shuffled(models: Sequence[str], scene_id: str, base_seed: int) -> list[str]:
    """The order in which a scene's candidates are shown, as in the authors' revised judge."""
    order = list(models)
    digest = hashlib.sha256(f"{base_seed}:{scene_id}".encode()).hexdigest()
    random.Random(int(digest[:8], 16)).shuffle(order)
    return order


def read_verdicts(reply: str, ids: Sequence[str]) -> list[Verdict] | None:
    """One for each id, in their order, from the reply's first list. A rank may contradict the scores."""
    try:
        entries, _ = json.JSONDecoder().raw_decode(reply, reply.index("["))
        by_id = {
            entry["image_id"]: Verdict(_whole(entry[SCORE_KEY]), _whole(entry["rank"])) for entry in entries
        }
        verdicts = [by_id[image_id] for image_id in ids]
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None
    is_ranking = sorted(verdict.rank for verdict in verdicts) == list(range(1, len(ids) + 1))
    in_scale = all(1 <= verdict.score <= 5 for verdict in verdicts)
    return verdicts if len(entries) == len(ids) and is_ranking and in_scale else None


def _whole(value: Any) -> int:
    if isinstance(value, bool) or value != int(value):
        raise ValueError(value)
    return int(value)
