"""The normaliser of the protocol ``unicode``. It keeps every script, symbols, signs and decimals."""

from __future__ import annotations

import re
import unicodedata

from spatial_evals.scorers.answers.number_words import NUMBER_WORDS
from spatial_evals.scorers.memo import memoised_by_length

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han. Each character is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_SAME = str.maketrans({"−": "-", "–": "-", "⁄": "/", "٫": ".", "'": "", "’": "", "`": " "})
_RAISED = re.compile(r"(?<=\d)(?=[²³¹¼-¾⁰-⁹⅐-⅞])")  # 10² is not 102
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3}){1,6}(?!,?\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,(\[])(?<![(\[]-)(\d+),(\d\d?)(?![.,]?\d)")
_TOKEN = re.compile(
    r"(?P<sign>(?<![a-z\d-])[-+](?=[\d.]?\d|[a-z]\b))?"  # also of an axis, as in -x
    r"(?:(?P<number>\d+(?:\.\d+)?|(?<![\w.])\.\d+)|(?P<mark>(?<=\d)[/:](?=\d)|%)"
    rf"|(?P<word>[{_UNSPACED}]|[^\s\d{_UNSPACED}!-/:-@\[-`{{-~]+|[+<=>$^]))"
)
_ARTICLES = frozenset({"a", "an", "the"})


@memoised_by_length
def normalise_unicode(text: str) -> str:
    """Case-folded words with one space between, no punctuation or English articles, and numbers in digits."""
    folded = unicodedata.normalize("NFKC", _RAISED.sub(" ", text.replace("，", ", "))).casefold()
    plain = re.sub(r"m2\b", "m²", folded.translate(_SAME))  # a unit, not a number
    if not plain.isascii():
        plain = "".join(map(_plain_character, plain))
    plain = _DECIMAL_COMMA.sub(r"\1.\2", _THOUSANDS.sub(lambda found: found[0].replace(",", ""), plain))
    words = [_word(token) for token in _TOKEN.finditer(plain)]
    # A last "a" is a name, as in "room A". A text that is only punctuation is its own word.
    kept = [word for word in words[:-1] if word not in _ARTICLES] + words[-1:]
    return " ".join(_with_digits(kept)) or "".join(folded.split())


def _plain_character(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    category = unicodedata.category(character)
    if category == "Cf":  # invisible
        return ""
    return " " if category[0] == "P" and not character.isascii() else character


def _word(token: re.Match[str]) -> str:
    sign, number = token["sign"] or "", token["number"]
    if number is None:
        return token[0]
    whole, _, fraction = number.partition(".")
    number = f"{whole or 0}.{fraction.rstrip('0')}".removesuffix(".")
    return f"-{number}" if sign == "-" and number != "0" else number


def _with_digits(words: list[str]) -> list[str]:
    """English numbers below a hundred as digits: "twenty three" is 23."""
    spelled: list[str] = []
    tens = 0
    for word in words:
        value = NUMBER_WORDS.get(word)
        if tens and value is not None and 0 < value < 10:
            spelled[-1] = str(tens + value)
        elif value is not None and spelled[-1:] in (["minus"], ["negative"]):
            spelled[-1], value = str(-value), None
        else:
            spelled.append(word if value is None else str(value))
        tens = value if value is not None and value >= 20 else 0
    return spelled
