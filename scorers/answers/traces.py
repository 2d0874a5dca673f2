"""What a model writes besides its reply: reasoning traces and its chat template's tokens."""

from __future__ import annotations

import re
from typing import Any

_TAGS = r"(?:think|thinking|thought|reasoning|reason|rsn|scratchpad|seed:think)"
_OPENING = re.compile(
    rf"<{_TAGS}(?: \w+=[^<>]{{1,200}})?>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>analysis|<\|channel>thought|\Aanalysis(?-i:[A-Z])(?-i:[a-z ])",
    re.I,
)
_CLOSING = re.compile(
    rf"</{_TAGS} ?>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<\|channel\|>final<\|message\|>"
    r"|assistantfinal|<channel\|>|\.\.\.done thinking\.|\[BEGIN FINAL RESPONSE\]",
    re.I,
)
# A server that strips special tokens leaves a trace's name, and nothing to show where the trace ends.
_STRIPPED = re.compile(r"\s{0,10}thought\n")
_UNFINISHED = re.compile(r"(?: [^\s:]+){2} [a-z']+,? ?\Z")
_SPECIAL_TOKEN = re.compile(
    r"<[|｜][\w▁]{1,40}[|｜]>|</s>|<eos>|<turn\|>|<end_of_turn>|<end_of_utterance>|\[END FINAL RESPONSE\]"
)


def without_tokens(text: str, gap: str = "") -> str:
    """Without tokens such as ``<|im_end|>``."""
    return _SPECIAL_TOKEN.sub(gap, text).strip()


def without_reasoning(reply: str) -> str:
    """What follows the last reasoning trace, whose opening tag may be absent. An open one leaves nothing."""
    rest = _after_last_trace(reply)
    if not rest.strip() and (opening := _last(_OPENING, reply)):  # the trace came after the answer
        rest = _after_last_trace(reply[: opening.start()])
    if _is_open(rest):
        return ""
    return rest.strip().rpartition("\n")[2] if _STRIPPED.match(rest) else rest.strip()


def is_cut_off(reply: Any) -> bool:
    """Whether the reply ends inside a reasoning trace."""
    return isinstance(reply, str) and _is_open(_after_last_trace(reply))


def _is_open(text: str) -> bool:
    return bool(_OPENING.search(text) or (_STRIPPED.match(text) and _UNFINISHED.search(text[-200:])))


def _after_last_trace(reply: str) -> str:
    closing = _last(_CLOSING, reply)
    return reply[closing.end() :] if closing else reply


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    found = None
    for found in pattern.finditer(text):  # noqa: B007
        pass
    return found
