"""Telling from its own counts of tokens that a server cut prompts, as Ollama does without saying so."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from spatial_evals.records import Failure, Reply, Usage

_Key = TypeVar("_Key")
_Counts = tuple[int, int]  # a prompt's words, and the tokens that the server counted

# Tokenizers make 0.9 to 1.4 tokens of each of these. Within one run, the rate varies by about 4%.
_WORD = re.compile(r"[^\W\d_]+|\d+|[^\w\s]+")
_FEWEST_TOKENS_A_WORD, _MOST_TOKENS_A_WORD = 0.45, 1.6
_LONG = 1000  # tokens, beside which a chat template's count for little
_SMALLEST_WINDOW = 56  # a lower count is a proxy's stand-in for none
_USUAL_WINDOWS = {2**power + more for power in range(11, 24) for more in (-1, 0, 2, 3)}


def with_words(reply: Reply, sent: str) -> Reply:
    """The reply with the length of the text that it answers, if its server counted that text's tokens."""
    if not reply.usage or not reply.usage.input_tokens:
        return reply
    return replace(reply, usage=replace(reply.usage, input_words=len(_WORD.findall(sent))))


def cut_in(replies: Mapping[_Key, Reply], is_whole: bool = True) -> dict[_Key, Reply]:
    """Those of a run's replies whose prompts were cut, as failed calls. Part of a run is judged warily."""
    counts = {key: found for key, reply in replies.items() if (found := _counts(reply.usage))}
    calls = sorted(counts.values(), reverse=True)
    fullest = _fullest(calls)
    if (window := _window(calls, fullest, is_whole)) is None:
        return {}
    why = Failure("window", f"the server cut the prompt to {window:,} tokens, and did not say so")
    return {
        key: replace(replies[key], failure=why)
        for key, (words, tokens) in counts.items()
        if tokens == window or tokens < _FEWEST_TOKENS_A_WORD * words or _lags((words, tokens), fullest)
    }


def unless_cut(before: Reply, reply: Reply) -> Reply:
    """A conversation's next reply, as a failed call if the longer prompt counted no more tokens."""
    earlier, later = _counts(before.usage), _counts(reply.usage)
    if not (earlier and later and earlier[1] > _LONG and later[1] <= earlier[1]):
        return reply
    words = f"the server cut the conversation to {later[1]:,} tokens, and did not say so"
    return replace(reply, failure=Failure("window", words))


def with_cut_failed(replies: Iterable[Reply]) -> list[Reply]:
    """One run's replies, with a failed call in place of each whose prompt was cut."""
    by_place = dict(enumerate(replies))
    return list((by_place | cut_in(by_place)).values())


def _counts(usage: Usage | None) -> _Counts | None:
    tokens = (usage and (usage.last_input_tokens or usage.input_tokens)) or 0
    return (usage.input_words, tokens) if usage and usage.input_words and tokens >= _SMALLEST_WINDOW else None


def _fullest(calls: Sequence[_Counts]) -> _Counts:
    """The longest call that seems whole, among those whose tokens are not mostly those of pictures."""
    texts = [(words, tokens) for words, tokens in calls if _LONG <= tokens <= _MOST_TOKENS_A_WORD * words]
    rate = max((tokens / words for words, tokens in texts), default=0)
    return next((call for call in texts if call[1] >= 0.9 * rate * call[0]), (0, 0))


def _lags(call: _Counts, other: _Counts) -> bool:
    """Whether a far longer prompt counts no more, as where a server drops whole blocks or lines."""
    return call[0] > other[0] + call[1] / 4 and 0.96 * call[1] <= other[1]


def _window(calls: Sequence[_Counts], fullest: _Counts, is_whole: bool) -> int | None:
    """The count of the longest prompt, which comes first, if that was cut. If any was, it was."""
    if not calls:
        return None
    words, tokens = calls[0]
    alike = list(takewhile(lambda call: call[1] == tokens, calls))
    spread = words - alike[-1][0]
    is_far_too_low = tokens < _FEWEST_TOKENS_A_WORD * words
    # Three short prompts may tie by chance, and a run under way is judged dozens of times.
    is_stuck = spread > 8 + words / 25 or (is_whole and spread >= 6 and len(set(alike)) >= 3)
    # A usual window is no chance, unless the next longest prompt leads one to expect that count.
    expected = next((count * words / length for length, count in calls[len(alike) :]), None)
    is_usual = is_whole and tokens in _USUAL_WINDOWS and (expected is None or tokens < 0.96 * expected)
    return tokens if is_far_too_low or is_stuck or is_usual or _lags(calls[0], fullest) else None
