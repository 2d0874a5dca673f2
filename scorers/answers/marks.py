"""The places where a reply says that its answer follows, and the words with which it takes one back."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from spatial_evals.scorers.answers.markup import CLOSE, OPEN

# JSON in a reply, also as models bend it: comments, single quotes, bare keys and trailing commas.

MAX_DEPTH = 100  # of nested lists and objects; a layout needs 5
_MOST_UNCLOSED = 4  # each is followed to the end of the text

_START = re.compile(r"""(?:\[\s{0,80})?\{\s{0,80}(?:["']|/[/*]|[A-Za-z_]{1,40} ?:)""")
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?' + r"|(?<!\w)'[^'\\\n]{0,5000}(?:\\.[^'\\\n]{0,5000}){0,20}'"
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)|(?<=\s)# [^\n]*"
_TOKEN = re.compile(rf"{_STRING}|{_COMMENT}|([\[{{])|([\]}}])", re.S)
_BENT = re.compile(rf"({_STRING})|{_COMMENT}|(?<![\w.])([A-Za-z_]\w*)( ?:)?", re.S)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])", re.S)
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def documents(text: str) -> Iterator[tuple[int, int, Any]]:
    """The start, end and value of each outermost object, or list of objects, that can be read."""
    position, unclosed = 0, 0
    while unclosed < _MOST_UNCLOSED and (found := _START.search(text, position)):
        end = _end(text, found.start())
        position, unclosed = end or found.end(), unclosed + (end is None)
        if end and (value := _value(text[found.start() : end])) is not None:
            yield found.start(), end, value


def _end(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_DEPTH:
            break
        if not depth:
            return token.end()
    return None


def _value(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    with suppress(ValueError, RecursionError):
        return json.loads(_TRAILING_COMMA.sub(r"\1", _BENT.sub(_as_json, text)), strict=False)
    return None


def _as_json(token: re.Match[str]) -> str:
    string, word, colon = token.groups()
    if string:
        return string if string[0] == '"' else json.dumps(string[1:-1].replace("\\'", "'"))
    if word:
        return f'"{word}":' if colon else _CONSTANTS.get(word, word)
    return ""  # a comment


# Marks in prose.

_MOST_MARKS = 50  # the last ones are looked at
_ANSWER = r"(?:answer|réponse|respuesta|resposta|risposta|antwort|ответ|答案|答え|回答|解答|정답|答)"
_QUALITY = r"(?:my|the|final|short|correct|corrected|revised|best|most likely|direct|окончательный)"
_LABEL = rf"(?:{_QUALITY} ){{0,3}}(?:最终|最終|正确|final_)?{_ANSWER}(?: finale?)?(?: \([\w ]{{1,20}}\))?"
_SIGN = r"[*_\"' ]{0,4}(?:[:=]|[-–—→] )"
_FIRM = re.compile(
    rf"{OPEN}|(?:^|(?<=[.!,{{] )|(?<=\{{))[-#*_\"' ]{{0,8}}{_LABEL}(?:{_SIGN}|[*_ ]{{0,4}}$)"
    rf"|\bfinal answer(?:{_SIGN}|\*{{0,2}} is\b\*{{0,2}}:?(?! not\b))",
    re.I | re.M,
)
_SPOKEN = re.compile(
    r"(?<!long )(?<!wrong )(?<!alternative )(?<!possible )\banswer(?: to)?(?: (?:the|this|your) question)?"
    r"[*_ ]{0,4}:"
    r"|(?:\b(?:the|my|our) (?:[\w*]{1,12} ){0,2}|^)\*{0,2}answer (?:to (?:the|this|your) question |here )?"
    r"(?:is|(?:would|should|must|might|could) be)\b[*_]{0,2}(?:,? (?:therefore|thus|then)\b,?)?:?"
    r"(?![* ]{1,3}(?:not|based|derived|helpful|unclear|approximate|correct|complete|an estimate)\b)"
    r"|\bmy (?:best )?guess (?:is|would be)\b:?|答案(?:应该|應該)?[是为為]:?|答えは|정답은",
    re.I | re.M,
)
_ANY = re.compile(f"{_FIRM.pattern}|{_SPOKEN.pattern}", re.I | re.M)
_MARK_PART = re.compile(f"{_ANSWER}|guess|[<{{]")
_CONDITION = re.compile(r"\b(?:if|unless|otherwise|had|were|alternatively)\b[^.\n]*\Z|如果[^.\n]*\Z", re.I)
# Someone else's answer, an earlier one, or the form that was asked for.
_REPORTED = re.compile(
    r"\b(?:thought|(?:might|may|could) (?:think|say|assume)|at first|initial(?:ly)?|tempt\w+"
    r"|asks for|format|how (?:i|we|to))\b[^.,;\n]{0,30}\Z",
    re.I,
)
_GENERAL_KEYS = r"conclusion|result|prediction|output|response|reply|solution|verdict|assistant|结论"
_ANSWER_KEYS = (re.compile(r"final ?answer"), re.compile(rf"{_LABEL}|ans"))
_LINE_START = re.compile(r"(?:^|```(?:json)?|>)[ \t]*\Z", re.M)
_REPLY_END = re.compile(r"[\s.`*]{0,50}(?:<|\Z)")
_HEDGE = re.compile(r"^,? ?(?:probably|(?:most )?likely|definitely|clearly|i (?:think|believe)),? ", re.I)
_RETRACTION = (
    r"\b(?:(?:wait|actually),? no|no,? wait|correction|scratch that|i was wrong|my mistake"
    r"|i made an? (?:mistake|error)|that(?:'s| is) (?:wrong|incorrect|not right)|oops"
    r"|(?:sorry,? i|(?<=[.!:] )i|^i) (?:meant|misread|miscounted))\b|不对,|更正"
)
RETRACTION = re.compile(_RETRACTION, re.I | re.M)
SECOND_THOUGHT = re.compile(
    rf"{_RETRACTION}|(?:^|(?<=[.!] ))(?:(?:but|hm+|oh|ah|however)[,.]* )?"
    r"(?:等等|(?:wait|actually(?! \w+ing\b)|hold on"
    r"|(?:up)?on (?:second thoughts?|(?:further )?reflection|closer \w+)"
    r"|after re-?(?:check|read|count)ing)\b)",
    re.I | re.M,
)


def after_firm_mark(text: str) -> str | None:
    """What the last tag, box or label such as ``Answer:`` holds or is followed by."""
    marks = deque(_FIRM.finditer(text), _MOST_MARKS)
    return _after(marks[-1]) if marks else None


def after_spoken_mark(text: str) -> str | None:
    """What follows the last "the answer is". One under a condition counts only if it is the only one."""
    marks = [mark for mark in deque(_SPOKEN.finditer(text), _MOST_MARKS) if not _follows(_REPORTED, mark)]
    plain = [mark for mark in marks if not _follows(_CONDITION, mark)]
    if not plain and len(marks) == 1 and not text[: marks[0].start()].count(". ") + text.count("\n"):
        plain = list(marks)
    return _after(plain[-1]) if plain else None


def from_first_mark(text: str) -> str:
    """Without long reasoning before any mark, which is slow to read. A line stays in its place."""
    found = None if text.startswith(("[", "`")) else _MARK_PART.search(text.lower())  # a list may be long
    return f"Reasoning\n{text[found.start() - 120 :]}" if found and found.start() > 200 else text


def each_marked(text: str) -> list[tuple[str, str]]:
    """For each of the last marks, its sentence up to its end, and what follows it up to the next."""
    found = deque(_ANY.finditer(text) if _MARK_PART.search(text.lower()) else (), _MOST_MARKS)
    ends = [*(mark.start() for mark in found), len(text)][1:]
    return [
        (re.split(r"[.!?]\s|\n|>", text[max(m.start() - 100, 0) : m.start()])[-1] + m[0], text[m.end() : end])
        for m, end in zip(found, ends, strict=True)
    ]


def after_labels(text: str, keys: str) -> list[str]:
    """The line that follows each label that only suggests an answer, such as ``Result:``."""
    label = rf"(?:{_QUALITY} )?(?:{_GENERAL_KEYS}|{keys})"
    pattern = rf"^[#*_ ]{{0,8}}{label}(?:{_SIGN}|[*_ ]{{0,4}}$)(?=[*_\s]{{0,8}}([^\n]{{1,2000}}))"
    return [found[1] for found in deque(re.finditer(pattern, text, re.I | re.M), _MOST_MARKS)]


def _follows(cue: re.Pattern[str], mark: re.Match[str]) -> bool:
    return bool(cue.search(mark.string, max(mark.start() - 300, 0), mark.start()))


def _after(mark: re.Match[str]) -> str:
    rest = mark.string[mark.end() :]
    if mark[0] == OPEN:
        return rest.partition(CLOSE)[0].strip()
    if mark[0].count("**") % 2:  # the bold began before the mark, as in **Answer:** chair
        rest = rest[2:] if rest.startswith("**") else f"**{rest.lstrip()}"
    return _HEDGE.sub("", rest.partition(CLOSE)[0].strip())


def with_keys_as_marks(text: str, keys: str) -> str:
    """Each JSON object replaced by what its keys give as the answer, so its other values mislead no one."""
    parts, position, own = [], 0, re.compile(f"{_GENERAL_KEYS}|{keys}")
    for start, end, document in documents(text):
        found = _answer_in(document, own)
        is_firm = isinstance(document, dict) and any(map(_ANSWER_KEYS[1].fullmatch, map(_spelt, document)))
        # Inside a sentence, an object without an "answer" may be an entry that is quoted from the scene.
        is_apart = _LINE_START.search(text, max(start - 20, 0), start) or _REPLY_END.match(text, end)
        form = f"{OPEN}{{}}{CLOSE}" if is_firm else "\nResult: {}\n" if is_apart else "{}"
        parts += [text[position:start], _numbers_of(document) if found is None else form.format(found)]
        position = end
    return "".join([*parts, text[position:]])


def _spelt(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", key).strip().lower()


def _answer_in(value: Any, own: re.Pattern[str]) -> str | None:
    if isinstance(value, list):
        parts = [_answer_in(part, own) for part in value]
        return None if None in parts else f"[{', '.join(map(str, parts))}]"
    if not isinstance(value, dict):
        return "yes" if value is True else "no" if value is False else "" if value is None else str(value)
    fields = {_spelt(key): part for key, part in value.items()}
    for pattern in (*_ANSWER_KEYS, own):
        named = [part for key, part in fields.items() if pattern.fullmatch(key)]
        answers = [_answer_in(part, own) for part in named]
        found = {_numbers_of(p) if a is None else a for p, a in zip(named, answers, strict=True)}
        # Beside {"id": 3}, {"object": "chair"} only describes.
        found = {answer for answer in found if re.search(r"\d|\[\]", answer)} or found
        if found:
            unit = fields.get("unit", fields.get("units"))
            return " or ".join(sorted(found)) + (f" {unit}" if isinstance(unit, str) else "")
    return None


def _numbers_of(value: Any) -> str:
    """An object's numbers with their keys, as in "min: [0, 0, 0], max: [1, 1, 1]", if it is a box's."""
    if isinstance(value, list):
        return ", ".join(map(_numbers_of, value))
    fields = value.items() if isinstance(value, dict) else ()
    return ", ".join(
        f"{key}: {json.dumps([part.get(axis) for axis in 'xyz'] if isinstance(part, dict) else part)}"
        for key, part in fields
        if re.search("min|max|cent|size|dimension|extent", key, re.I) and not isinstance(part, str)
    )
