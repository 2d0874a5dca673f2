"""METEOR 1.5's beam search for the best matches. Its ties and slips decide scores, so they are kept."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
_BEAM = 40
_NO_CHUNK = -1
# A rank is one number that orders states by most gain, then fewest chunks, then least distance.
_CHUNK, _GAIN = 1 << 44, 1 << 64
_rank = itemgetter(0)


# A possible match: its start and length in the reference, its start and length in the answer, its stage.
Link = tuple[int, int, int, int, int]
# The rank, where the open chunk ends in the answer, the used words as bits, and the links as nested pairs.
_State = tuple[int, int, int, Any]
# The words that a link covers, its start and end in the answer, its gain as a rank, its distance, the link.
_Option = tuple[int, int, int, int, int, Link]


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

    starting: list[list[_Option]] = [[] for _ in range(reference_length)]
    for link, span in zip(links, spans, strict=True):
        position, covers, start, length, stage = link
        gain = 2 if stage == EXACT else length // 2 + covers // 2
        starting[position].append((span, start, start + length, gain * _GAIN, abs(position - start), link))
    beam: list[_State] = [(0, _NO_CHUNK, 0, None)]
    # The most that the words to come can add. A state that trails the first by more is dropped: it ranks
    # below every state that can still win, and so do its successors.
    to_gain = sum(gains := [max([option[3] for option in options], default=0) for options in starting])
    is_settled = True  # no state has an open chunk, so a word without a match changes nothing
    for position, options in enumerate(starting):
        if is_settled and not options:
            continue
        is_settled = not options and not covered >> position & 1
        is_fixed = len(options) == 1 and not options[0][0] & contested
        beam = _advance(beam, 1 << position, options, is_fixed)
        beam.sort(key=_rank)
        to_gain -= gains[position]
        del beam[min(_BEAM, bisect_left(beam, (beam[0][0] // _GAIN + 1) * _GAIN + to_gain, key=_rank)) :]
    chosen, rest = [], min(beam, key=lambda state: state[0] + _CHUNK * (state[1] != _NO_CHUNK))[-1]
    while rest:
        link, rest = rest
        chosen.append(link)
    return chosen[::-1]


def _span(link: Link, reference_length: int) -> int:
    """The words that a link covers, as bits: the reference's, then the answer's."""
    position, covers, start, length, _ = link
    return ((1 << covers) - 1) << position | ((1 << length) - 1) << (reference_length + start)


def _advance(beam: list[_State], word: int, options: list[_Option], is_fixed: bool) -> list[_State]:
    """Each state's ways past one word of the reference, which is given as a bit."""
    states = []
    is_crowded = len(options) > _BEAM
    for state in beam:
        rank, chunk_end, used, chosen = state
        if used & word:
            states.append(state)
            continue
        closing, first = 0 if chunk_end == _NO_CHUNK else _CHUNK, len(states)
        for span, start, end, gain, step, link in options:
            if not used & span:
                own = rank - gain if chunk_end == start else rank - gain + closing
                states.append((own + step if is_fixed else own, end, used | span, (link, chosen)))
                rank += step  # METEOR's slip: it charges the parent, not the copy that took the link
        if not is_fixed:
            states.append((rank + closing, _NO_CHUNK, used, chosen))
        if is_crowded:  # no more of one state's successors can survive
            states[first:] = sorted(states[first:], key=_rank)[:_BEAM]
    return states


def count_chunks(links: Sequence[Link]) -> int:
    """The number of runs of links that are adjacent on both sides."""
    chunks, end = 0, None
    for reference_start, reference_length, start, length, _ in links:
        chunks += end != (reference_start, start)
        end = (reference_start + reference_length, start + length)
    return chunks
