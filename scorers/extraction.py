"""Taking the answer out of a chatty or reasoning reply. No reply raises; cost is linear in its length."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

_TAGS = r"(?:think|thinking|thought|reasoning|seed:think)"
_OPENING = re.compile(rf"<{_TAGS}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis", re.I)
_CLOSING = re.compile(
    rf"</{_TAGS}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>|assistantfinal",
    re.I,
)
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,40}\|>|</s>|<end_of_turn>|<end_of_utterance>")
_ANSWER_TAG = re.compile(r"<answer>([^<]{0,2000})(?:</answer>|$)|<\|begin_of_box\|>([^<]{0,2000})", re.I)
_JSON_ANSWER = re.compile(r'"(?:final_)?answer" {0,3}: {0,3}(?:"([^"\n]{0,500})"|(-?[\d.]{1,20}))', re.I)
_BOXED = re.compile(r"\\boxed ?\{((?:[^{}]|\{[^{}]{0,200}\}){0,500})\}")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|textit|mathrm|mathbf)\{([^{}]*)\}")
_MARKER = re.compile(
    r"\banswer[*_ ]{0,4}[:：]|\b(?:the|my) (?:\w{1,12} )?answer (?:is|would be)\b[*_]{0,2}:?", re.I
)
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*(:?)")
_SENTENCE_END = re.compile(r"(?<=[\w)*\"”])[.!] (?=[A-Z])")
_PAIRS = {'"': '"', "'": "'", "“": "”", "‘": "’", "$": "$"}


def extract(kind: str, reply: str, choices: Sequence[str] = ()) -> str | None:
    """The answer in the way that the catalogue names, or None if the reply has none."""
    text = without_reasoning(reply)
    if kind == "phrase":
        return _phrase(text)
    if kind == "letter":
        return _letter(text, "ABCDEFGHIJ"[: len(choices) or 4])
    return _SPECIAL_TOKEN.sub("", text).strip() or None


def without_reasoning(reply: str) -> str:
    """What follows the last reasoning trace, whose opening tag may be absent. An open one leaves nothing."""
    rest = _after_last_trace(reply)
    return "" if _OPENING.search(rest) else rest.strip()


def is_cut_off(reply: Any) -> bool:
    """Whether the reply ends inside a reasoning trace."""
    return isinstance(reply, str) and bool(_OPENING.search(_after_last_trace(reply)))


def _after_last_trace(reply: str) -> str:
    closing = _last(_CLOSING, reply)
    return reply[closing.end() :] if closing else reply


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    found = None
    for found in pattern.finditer(text):  # noqa: B007
        pass
    return found


def _marked(text: str) -> str | None:
    """What the reply itself marks as its final answer. The last mark wins."""
    candidates = []
    for pattern in (_ANSWER_TAG, _JSON_ANSWER, _BOXED):
        if found := _last(pattern, text):
            inner = _LATEX_TEXT.sub(r"\1", found[found.lastindex or 0]).replace("\\ ", " ")
            candidates.append((found.end(), _marked(inner) or inner))
    if found := _last(_MARKER, text):
        rest = text[found.end() :]
        lines = (line for line in rest.splitlines() if line.strip(" \t*_`$") not in ("", "\\["))
        line = next(lines, "")
        if line.count("**") % 2:  # the bold began before the marker, as in **Answer:** chair
            line = line.replace("**", " ", 1)
        candidates.append((found.end(), _SENTENCE_END.split(line, maxsplit=1)[0]))
    return max(candidates)[1] if candidates else None


def _bold(text: str) -> str | None:
    """The reply's one bold phrase, or the bold line that ends it. Headings and rival phrases do not count."""
    phrases = [phrase for phrase, colon in _BOLD.findall(text) if not colon and not phrase.endswith(":")]
    if len({phrase.lower() for phrase in phrases}) == 1:
        return phrases[0]
    ending = _BOLD.fullmatch(text.rstrip(". \n").rpartition("\n")[2].strip())
    return ending[1] if ending else None


def _phrase(text: str) -> str | None:
    marked = _marked(text)
    text = _SPECIAL_TOKEN.sub("", text if marked is None else marked)
    answer = _tidy(_bold(text) or text)
    return answer if any(character.isalnum() for character in answer) else None


def _tidy(text: str) -> str:
    text = " ".join(text.replace("**", "").split())
    for _ in range(3):  # a full stop may stand inside or outside the quotation marks
        text = text.strip("*_` ").rstrip(".。! ")
        if len(text) > 1 and _PAIRS.get(text[0]) == text[-1] and text[-1] not in text[1:-1]:
            text = text[1:-1]
    return text


def _letter(text: str, letters: str) -> str | None:
    """The one option that a reply chooses: "Answer: (B), closer than C" is B, and "B or C" is nothing."""
    answer = _phrase(text)
    if answer is None:
        return None
    letter = f"[{letters}]"
    if re.fullmatch(rf"\W?{letter}\W?", answer, re.I):
        return answer.strip("()[].:, ").upper()[:1] if answer.strip("()[].:, ").isalpha() else None
    if re.match(
        rf"(?:[Oo]ption )?\(?{letter}\)?(?: ?/ ?|,? or |,? and |, | )\(?{letter}\)?(?:$|[.,/ ](?!is\b))",
        answer,
    ):
        return None
    # A capital A before a word is the article, unless the word makes a statement about an option.
    alone = rf"(?<![\w'’-])(?!A (?!(?:is|was|seems|would|because|and|or)\b)[a-z])({letter})(?![\w'’-])"
    leading = re.match(
        rf"(?:[Oo]ption |[Cc]hoice )?[(\[]?{alone}(?!\)? (?:is|was) (?:not|wrong|incorrect|too)\b)", answer
    )
    if leading := leading or re.match(rf"\(?({letter.lower()})\)", answer):
        return leading[1].upper()
    chosen = re.findall(
        rf"(?:\bis|\bbe|choose|pick|select|go with):? (?:[Oo]ption )?\(?{alone}(?!\)? or\b)", answer
    )
    named = set(chosen or re.findall(rf"(?<!not ){alone}", answer))
    return named.pop() if len(named) == 1 else None
