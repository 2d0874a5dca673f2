"""METEOR 1.5's own tokeniser (its ``-norm`` option), which runs after any other."""

from __future__ import annotations

import re
from functools import cache

from spatial_evals.scorers.captions.meteor_data import lexicon

_LETTERS = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u017e\u0400-\u0527\ua640-\ua66e\ua67e-\ua697\u1d00-\u1d7f"
_JAVA_TRIMS = "".join(map(chr, range(33)))
_PLAIN = re.compile("[A-Za-z0-9 ]*")
_WORD = re.compile("[^ \t\n\r\f]+")
_SPACES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")


@cache
def _rules() -> list[tuple[str, str, str]]:
    """Replacements, each after a character without which it cannot apply.

    Each consumes its context, so ``a,b,c`` is split only at the first comma, as in METEOR.
    """
    letter, other = f"([{_LETTERS}])", f"([^{_LETTERS}])"
    return [
        ("", f"([^{_LETTERS}0-9 \t-\r`.',‘’-])", r" \1 "),
        ("..", r"(\.{2,})", r" \1 "),
        (",", "([^0-9]),([^0-9])", r"\1 , \2"),
        (",", "([0-9]),([^0-9])", r"\1 , \2"),
        (",", "([^0-9]),([0-9])", r"\1 , \2"),
        ("", "[`‘’]", "'"),
        ("", "[“”]|''", ' " '),
        ("–", "–", "-"),
        ("--", "--", "-"),
        ("-", f"([{_LETTERS}0-9.])-([{_LETTERS}0-9])", r"\1 \2"),
        ("'", f"{other}'{other}", r"\1 ' \2"),
        ("'", f"([^{_LETTERS}0-9])'{letter}", r"\1 ' \2"),
        ("'", f"{letter}'{other}", r"\1 ' \2"),
        ("'", f"{letter}'{letter}", r"\1 '\2"),
        ("'", "([0-9])'(s)", r"\1 '\2"),
    ]


def meteor_words(text: str) -> list[str]:
    if _PLAIN.fullmatch(text):
        return text.lower().split()
    text = f" {text.strip(_JAVA_TRIMS)} "
    for needed, pattern, replacement in _rules():
        if needed in text:
            text = re.sub(pattern, replacement, text)
    words = _WORD.findall(text)
    text = " ".join(map(_settle_full_stop, words, [*words[1:], ""]))
    return _WORD.findall(text.translate(_SPACES).lower())


def _settle_full_stop(word: str, following: str) -> str:
    if not word.endswith(".") or not word.strip("."):
        return word
    stem = word[:-1]
    if "." in stem and re.search(f"[{_LETTERS}]", stem):
        return word.replace(".", "")
    needs_number = lexicon().prefixes.get(stem)
    is_prefix = needs_number is not None and (not needs_number or "0" <= following[:1] <= "9")
    return word if is_prefix or "a" <= following[:1] <= "z" else f"{stem} ."
