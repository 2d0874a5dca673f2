"""The tokens of NLTK 3.8.1's ``word_tokenize``, without NLTK.

NLTK takes longer to import than a whole benchmark takes to score, later releases split quotes and dashes
differently, and its sentence model is a download. That model only decides whether a full stop inside a
text is split off, and a short rule stands in for it.
"""

from __future__ import annotations

import re
from functools import cache

from spatial_evals.scorers.memo import memoised

_ABBREVIATIONS = (
    "a.m p.m u.s u.k u.s.a ph.d c d e f g h k l m n p r s t v w ave co col corp dr ft gen inc jr lt ltd mg "
    "mr mrs ms ok prof rep sen sr st vs wash yr jan feb aug sep sept oct nov dec tues wed fri"
)
_KEEP_STOP = frozenset(_ABBREVIATIONS.split())
_NUMBER_OR_INITIAL = re.compile(r"-?[.,]?\d[\d,.-]*|[^\W\d]")
_SEPARATORS = r"""?!)";}\]*:@'({\["""
# A possible end of a sentence, the closing marks that stay with it, and the first character after it.
_BOUNDARY = re.compile(rf"""[.?!](?=[{_SEPARATORS}]|\s+\S)(?P<closing>\s*["')\]}}]+?(?=\s|--|$))?""")
_LAST_WORD = re.compile(rf"[^\s{_SEPARATORS}]*$")
_PLAIN = re.compile("[A-Za-z0-9 ]*")
_TWO_WORDS = re.compile(
    r"(?i)\b(?:(can)(not)|(d)('ye)|(gim|lem)(me)|(gon)(na)|(got)(ta)|(more)('n)|(wan)(na)(?=\s))\b"
)


@cache
def _rules() -> list[tuple[re.Pattern[str], str]]:
    apart = r" \g<0> "
    rules = [
        ("[«“‘„]|`+", apart),
        ('^"', "``"),
        ("``", apart),
        (r"""(?<=[ (\[{<])(?:"|'')""", " `` "),
        (r"(?i)'(?![mtsdn])(?=\w\b)", "' "),
        (r"""(?<=[^.])\.([\])}>"'»”’ ]*)$""", r" . \1 "),
        (r"([:,])(\D|$)", r" \1 \2"),
        (r"\.{2,}|[;@#$%&?!]", apart),
        ("([^'])' ", r"\1 ' "),
        (r"[*\[\](){}<>»”’]|--|''", apart),
        ('"', " '' "),
        ("$", " "),
        ("(?<=[^' ])('[sSmMdD]?) ", r" \1 "),
        ("(?<=[^' ])('ll|'LL|'re|'RE|'ve|'VE|n't|N'T) ", r" \1 "),
        (r"(?i)(?<= 't)(?=(?:is|was)\b)", " "),
    ]
    return [(re.compile(pattern), replacement) for pattern, replacement in rules]


@memoised
def nltk_words(text: str) -> str:
    """The tokens joined by spaces. Case and punctuation are kept."""
    if not _PLAIN.fullmatch(text):
        text = " ".join(map(_space_out, _sentences(text)))
    text = _TWO_WORDS.sub(lambda pair: f" {' '.join(filter(None, pair.groups()))} ", f"{text} ")
    return " ".join(text.split())


def _space_out(sentence: str) -> str:
    for pattern, replacement in _rules():
        sentence = pattern.sub(replacement, sentence)
    return sentence


def _sentences(text: str) -> list[str]:
    sentences, start = [], 0
    for boundary in _BOUNDARY.finditer(text):
        at = boundary.start()
        if text[at] != "." or _ends_sentence(text[max(0, at - 40) : at], text[at + 1 : at + 40].lstrip()[:1]):
            sentences.append(text[start : boundary.end()])
            start = boundary.end()
    return [sentence.strip() for sentence in (*sentences, text[start:])]


def _ends_sentence(before: str, following: str) -> bool:
    word = _LAST_WORD.findall(before)[0].lower()
    if word.endswith(".") or word.rpartition("-")[2] in _KEEP_STOP:
        return following.isupper()
    if _NUMBER_OR_INITIAL.fullmatch(word):
        return not following.islower() and following not in ";:,.!?"
    return True
