"""Taking the answer out of a chatty or reasoning reply. No reply raises; cost is linear in its length."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_TAGS = r"(?:think|thinking|thought|reasoning|scratchpad|seed:think)"
_OPENING = re.compile(
    rf"<{_TAGS}(?: \w+=[^<>]{{1,200}})?>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>analysis|<\|channel>thought",
    re.I,
)
_CLOSING = re.compile(
    rf"</{_TAGS} ?>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<\|channel\|>final<\|message\|>"
    r"|assistantfinal|<channel\|>|\.\.\.done thinking\.|\[BEGIN FINAL RESPONSE\]",
    re.I,
)
_SPECIAL_TOKEN = re.compile(
    r"<[|｜][\w▁]{1,40}[|｜]>|</s>|<eos>|<turn\|>|<end_of_turn>|<end_of_utterance>|\[END FINAL RESPONSE\]"
)

_HTML_BOLD = re.compile(r"</?(?:b|strong)>")
_ANSWER_TAG = re.compile(
    r"<(?:(?:final_)?answer|conclusion)>([^<]{0,2000})(?:</|$)|<\|begin_of_box\|>([^<]{0,2000})", re.I
)
_JSON_ANSWER = re.compile(
    r"""["'](?:final[_ ])?answer["'] {0,3}: {0,3}"""
    r"""(?:("(?:[^"\\\n]|\\.){0,500}")|'([^'\n]{0,500})'|(-?[\d.]{1,20}))""",
    re.I,
)
_BOXED = re.compile(r"\\boxed ?\{((?:[^{}]|\{[^{}]{0,200}\}){0,500})\}")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|textit|texttt|mathrm|mathbf)\{([^{}]{0,500})\}")
_MARKER = re.compile(
    r"(?<!long )\banswer[*_ ]{0,4}[:：]|答案[:：]|\bfinal answer[*_]{0,2} [-–—=] "
    r"|^[#*_ ]{0,8}(?:final )?answer[*_ ]{0,4}\r?$"  # a heading
    r"|\b(?:the|my) (?:\w{1,12} )?answer (?:to (?:the|this|your) question )?(?:is|(?:would|should|must) be)\b"
    r"(?![* ]{1,3}(?:not|either|based|derived|helpful|unclear)\b)"  # a mere remark on the answer
    r"[*_]{0,2}:?",
    re.I | re.M,
)
_SENTENCE_END = re.compile(r"(?<=[\w)*\"”])(?<!\.\w)[.!] (?=[A-Z])")
_REASON = re.compile(r",? because |, (?:as|since|which|not) | [–—] | \((?=[^()]{2})")
_NEXT_QUESTION = re.compile(r"\n(?:Situation|Question):")

_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*(:?)")
_OPENING_BOLD = re.compile(r"\*\*([^*\n:]{1,200})(?:[.!]\*\*|\*\*[.,!](?! ?(?:and |or )?\*\*))")
_HEADING = re.compile(
    r"\W*(?:step \d|(?:reasoning|analysis|explanation|solution|conclusion|summary)\b)", re.I
)
_NOT_AN_ANSWER = re.compile(
    r"^(?:[-*•#]+|\d+[.)]) |[:?=]|\b(?:is|are)\b"
    r"|^(?:let|looking|based|sure|ok|okay|alright|hmm|well|certainly|here|hope|thanks?|i|assistant)\b",
    re.I,
)
_BARE_WORDS = 4  # at most, in a line that is only an answer
_FENCE = re.compile(r"^```\w{1,12}$", re.M)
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
    if not rest.strip() and (opening := _last(_OPENING, reply)):  # the trace came after the answer
        rest = _after_last_trace(reply[: opening.start()])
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


def _phrase(text: str) -> str | None:
    text = _without_markup(text)
    # A base model answers and then makes up further questions.
    own = _NEXT_QUESTION.split(text, maxsplit=1)[0]
    if _marked(own) or _is_bare(own.strip()):
        text = own
    marked = _marked(text)
    text = _SPECIAL_TOKEN.sub("", text if marked is None else marked).strip()
    answer = _tidy(_bare_line(text) or _bold(text) or text)
    return answer if any(character.isalnum() for character in answer) else None


def _without_markup(text: str) -> str:
    for _ in range(2):  # as in \textbf{\text{left}}
        text = _LATEX_TEXT.sub(r"\1", text)
    text = text.replace("\\(", "$").replace("\\)", "$").replace("\\ ", " ")
    return _FENCE.sub("", _HTML_BOLD.sub("**", text))


def _marked(text: str) -> str | None:
    """What the reply itself marks as its final answer. The last mark wins."""
    candidates = []
    for pattern in (_ANSWER_TAG, _JSON_ANSWER, _BOXED):
        if found := _last(pattern, text):
            inner = found[found.lastindex or 0]
            if pattern is _JSON_ANSWER and inner.startswith('"'):
                with suppress(ValueError):
                    inner = json.loads(inner)
            candidates.append((found.end(), _marked(inner) or inner))
    if found := _last(_MARKER, text):
        rest = text[found.end() :]
        lines = (line for line in rest.splitlines() if line.strip(" \t*_`$") not in ("", "\\["))
        line = next(lines, "")
        if line.count("**") % 2:  # the bold began before the marker, as in **Answer:** chair
            line = line.replace("**", " ", 1)
        sentence = _SENTENCE_END.split(re.sub("^[-•>] ", "", line.strip()), maxsplit=1)[0]
        phrase = _REASON.split(sentence, maxsplit=1)[0]
        candidates.append((found.end(), phrase if _is_bare(phrase) else sentence))
    return max(candidates)[1] if candidates else None


def _is_bare(line: str) -> bool:
    is_short = len(line.split()) <= _BARE_WORDS and any(character.isalnum() for character in line)
    return is_short and not (_NOT_AN_ANSWER.search(line) or _HEADING.match(line))


def _bare_line(text: str) -> str | None:
    """The short phrase that stands alone before or after an explanation. A list has none."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) < 2:
        return None
    if (ending := _BOLD.fullmatch(lines[-1].rstrip("."))) and not _HEADING.match(ending[1]):
        return ending[1]
    ends = ((lines[0], lines[1]), (lines[-1], lines[-2]))
    bare = [line for line, neighbour in ends if _is_bare(line) and not _is_bare(neighbour)]
    return bare[0] if len({_tidy(line).lower() for line in bare}) == 1 else None


def _bold(text: str) -> str | None:
    """The bold phrase that opens the reply, or its only one. Headings and rival phrases do not count."""
    if (opening := _OPENING_BOLD.match(text)) and not _HEADING.match(opening[1]):
        return opening[1]
    if re.match(r"(?:yes|no)[,.!]", text, re.I):  # what is bold after that is emphasis
        return None
    phrases = [
        phrase
        for phrase, colon in _BOLD.findall(text)
        if not (colon or phrase.endswith(":") or phrase == "not" or _HEADING.match(phrase))
    ]
    return phrases[0] if len({phrase.lower() for phrase in phrases}) == 1 else None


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
    answer = re.sub(r"^(?:option|choice) (?=\W?\w\W?$)", "", answer, flags=re.I)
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
    named = set(chosen or re.findall(rf"(?<![Nn]ot ){alone}", answer))
    return named.pop() if len(named) == 1 else None
