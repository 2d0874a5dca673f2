"""METEOR 1.5's beam search for the best matches. Its ties and slips decide scores, so they are kept."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
_BEAM = 40
_NO_CHUNK = -1
_rank = itemgetter(0, 1, 2)


class Link(NamedTuple):
    """A possible match between a span of the reference and a span of the answer."""

    reference_start: int
    reference_length: int
    answer_start: int
    answer_length: int
    stage: int


# Minus the gain, chunks, distance, where the open chunk ends in the answer, the used words as bits, links.
_State = tuple[int, int, int, int, int, tuple[Link, ...]]


def align(links: Sequence[Link], reference_length: int) -> Sequence[Link]:
    """The chosen links, in the reference's order. The order of ``links`` breaks ties."""
    if len(links) < 2:
        return links
    spans = [_span(link, reference_length) for link in links]
    covered = contested = 0
    for span in spans:
        contested |= covered & span
        covered |= span
    if not contested:
        return sorted(links)

    starting: dict[int, list[tuple[Link, int]]] = defaultdict(list)
    for link, span in zip(links, spans, strict=True):
        starting[link.reference_start].append((link, span))
    beam: list[_State] = [(0, 0, 0, _NO_CHUNK, 0, ())]
    for position in range(reference_length):
        options = starting[position]
        is_fixed = len(options) == 1 and not options[0][1] & contested
        beam = sorted(_advance(beam, position, options, is_fixed), key=_rank)[:_BEAM]
    return min(beam, key=lambda state: (state[0], state[1] + (state[3] != _NO_CHUNK), state[2]))[-1]


def _span(link: Link, reference_length: int) -> int:
    """The words that a link covers, as bits: the reference's, then the answer's."""
    in_reference = ((1 << link.reference_length) - 1) << link.reference_start
    return in_reference | ((1 << link.answer_length) - 1) << (reference_length + link.answer_start)


def _advance(
    beam: list[_State], position: int, options: list[tuple[Link, int]], is_fixed: bool
) -> list[_State]:
    states = []
    for state in beam:
        loss, chunks, distance, chunk_end, used, chosen = state
        if used >> position & 1:
            states.append(state)
            continue
        # Distance only grows along the options, so after a beam's worth of one kind none can survive.
        room: dict[tuple[int, bool], int] = {}
        for link, span in options:
            if used & span:
                continue
            _, reference_length, start, length, stage = link
            gain = 2 if stage == EXACT else length // 2 + reference_length // 2
            breaks = chunk_end != _NO_CHUNK and chunk_end != start
            step = abs(position - start)
            if left := room.get((gain, breaks), _BEAM):
                room[gain, breaks] = left - 1
                own = distance + step if is_fixed else distance
                states.append(
                    (loss - gain, chunks + breaks, own, start + length, used | span, (*chosen, link))
                )
            distance += step  # METEOR's slip: it charges the parent, not the copy that took the link
        if not is_fixed:
            states.append((loss, chunks + (chunk_end != _NO_CHUNK), distance, _NO_CHUNK, used, chosen))
    return states


def count_chunks(links: Sequence[Link]) -> int:
    """The number of runs of links that are adjacent on both sides."""
    chunks, end = 0, None
    for reference_start, reference_length, start, length, _ in links:
        chunks += end != (reference_start, start)
        end = (reference_start + reference_length, start + length)
    return chunks
