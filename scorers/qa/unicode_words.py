"""The normaliser of the protocol ``unicode``. It keeps every script, symbols, signs and decimals."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

from spatial_evals.scorers.answers.words import NUMBER_WORDS
from spatial_evals.scorers.memo import memoised_by_length

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han. Each character is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_SAME = str.maketrans(dict.fromkeys("‐‒–—−", "-") | {"⁄": "/", "٫": ".", "٬": ",", "’": "'", "`": " "})
_FEET_AND_INCHES = re.compile(r"""(?<![\w'"])(\d[\d.]{0,8})(?:'(?!\d{3}|[a-z])|("|′′)(?!\w))""")
_RAISED = re.compile(r"(?<=\d)(?=[²³¹¼-¾⁰-⁹⅐-⅞])")  # 10² is not 102
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3}){1,6}(?!,?\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d.,(\[])(?<![(\[]-)(\d+),(\d\d?)(?![.,]?\d)")
_TOKEN = re.compile(
    r"(?P<sign>(?<![a-z\d-])[-+](?=[\d.]?\d|[a-z]\b))?"  # also of an axis, as in -x
    r"(?:(?P<power>\d+(?:\.\d+)?e[-+]?\d+\b)|(?P<number>\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"|(?P<mark>(?<=\d)[/:](?=\d)|%|(?<=\b[a-z])#)"
    rf"|(?P<word>[{_UNSPACED}]|[^\s\d{_UNSPACED}!-/:-@\[-`{{-~]+|[+<=>$^]))"
)
_ARTICLES = frozenset({"a", "an", "the"})
_NEGATION = re.compile(
    "not|no|never|neither|nor|without|isnt|arent|cant|cannot|dont|doesnt|nicht|keine?|ne|pas|non|não"
    "|не|нет|ни|لا|ليس|नहीं|안|[不没沒非无無未]"
)
_LATER_NEGATION = re.compile(r"(?:で は |じ ゃ |が |は )?(?:な い|あ り ま せ ん)|नहीं|아니|없")
_NUMERALS = frozenset(
    [*"/:^<>±≠零〇一二两三四五六七八九十百千万点负", "minus", "negative", "point", "hundred", "thousand"]
)


@memoised_by_length
def normalise_unicode(text: str) -> str:
    """Case-folded words with one space between, no punctuation or English articles, and numbers in digits."""
    folded = unicodedata.normalize("NFKC", _RAISED.sub(" ", text.replace("，", ", "))).casefold()
    plain = re.sub(r"m2\b", "m²", folded.translate(_SAME))  # a unit, not a number
    plain = _FEET_AND_INCHES.sub(lambda found: f"{found[1]} {'in' if found[2] else 'ft'} ", plain)
    plain = plain.replace("'", "")
    if not plain.isascii():
        plain = "".join(map(_plain_character, plain))
    plain = _DECIMAL_COMMA.sub(r"\1.\2", _THOUSANDS.sub(lambda found: found[0].replace(",", ""), plain))
    words = [_word(token) for token in _TOKEN.finditer(plain)]
    kept = [word for word, following in pairwise(words) if not _is_article(word, following)] + words[-1:]
    # A text that is only punctuation is its own word.
    return " ".join(_with_digits(kept)) or "".join(folded.split())


def lies_within(part: str, whole: str) -> bool:
    """Whether one normalised text is whole words of another, which neither negates it nor extends its number.

    One character of a script without spaces is too little to be told from a part of a word.
    """
    before, found, after = f" {whole} ".partition(f" {part} ")
    if not found or re.fullmatch(f"[{_UNSPACED}]", part):
        return False
    earlier, own, later = before.split()[-2:], part.split(), after.split(maxsplit=1)[:1]
    is_negated = (
        any(map(_NEGATION.fullmatch, earlier)) or _LATER_NEGATION.match(after) or before.endswith("ไ ม ่")
    )
    cuts = [(own[0], word) for word in earlier[-1:]] + [(own[-1], word) for word in later]
    splits_number = any(
        (edge[-1].isdigit() or edge in _NUMERALS) and word in _NUMERALS for edge, word in cuts
    )
    return not is_negated and not splits_number


def _is_article(word: str, following: str) -> bool:
    """In "A, C" and "A and C" it is a name, as it is at the end of a text."""
    is_name = word == "a" and (following in ("and", "or") or re.fullmatch("[a-z]", following))
    return word in _ARTICLES and not is_name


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
