"""The Snowball English stemmer (Porter2) in the revision that METEOR 1.5 uses.

snowballstemmer 2.2.0 gives the same stems but loads every language, and took a sixth of the time of scoring
ScanQA. Its later releases stem some words differently.
"""

from __future__ import annotations

import re

from spatial_evals.scorers.memo import memoised


def _table(rules: str) -> dict[str, str]:
    return {before: after for before, _, after in (rule.partition(">") for rule in rules.split())}


_IRREGULAR = _table(
    "skis>ski skies>sky dying>die lying>lie tying>tie idly>idl gently>gentl ugly>ugli early>earli only>onli "
    "singly>singl sky>sky news>news howe>howe atlas>atlas cosmos>cosmos bias>bias andes>andes"
)
_FINISHED = {"inning", "outing", "canning", "herring", "earring", "proceed", "exceed", "succeed"}
_STEP_2 = _table(
    "tional>tion enci>ence anci>ance abli>able entli>ent izer>ize ization>ize ational>ate ation>ate ator>ate "
    "alism>al aliti>al alli>al fulness>ful ousli>ous ousness>ous iveness>ive iviti>ive biliti>ble bli>ble "
    "ogi>og fulli>ful lessli>less li"
)
_STEP_3 = _table("tional>tion ational>ate alize>al icate>ic iciti>ic ical>ic ful ness ative")
_STEP_4 = _table("al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize ion")
_ONLY_AFTER = {"ogi": ("l",), "li": tuple("cdeghkmnrt"), "ion": ("s", "t")}
_DOUBLES = ("bb", "dd", "ff", "gg", "mm", "nn", "pp", "rr", "tt")

_VOWEL = re.compile("[aeiouy]")
_CONSONANT_Y = re.compile("(^|[aeiouy])y")  # written Y while the word is worked on
_REGION = re.compile("[aeiouy][^aeiouy]")
_PREFIX = re.compile("gener|commun|arsen")
_SHORT_SYLLABLE = re.compile(r"(?:[^aeiouy][aeiouy][^aeiouywxY]|^[aeiouy][^aeiouy])\Z")
_POSSESSIVE = re.compile(r"'(?:s'?)?\Z")
_TENSE = re.compile(r"(?:eed|ed|ing)(?:ly)?\Z")


@memoised
def stem(word: str) -> str:
    if word in _IRREGULAR or len(word) < 3:
        return _IRREGULAR.get(word, word)
    word = _CONSONANT_Y.sub(lambda match: f"{match[1]}Y", word.removeprefix("'"))
    first = prefix.end() if (prefix := _PREFIX.match(word)) else _region(word, 0)
    second = _region(word, first)
    word = _without_plural(_POSSESSIVE.sub("", word))
    if word not in _FINISHED:
        word = _without_tense(word, first)
        if len(word) > 2 and word[-1] in "yY" and not _VOWEL.match(word[-2]):
            word = word[:-1] + "i"
        word = _replace_suffix(word, _STEP_2, first)
        word = _replace_suffix(word, _STEP_3, second if word.endswith("ative") else first)
        word = _without_last_letter(_replace_suffix(word, _STEP_4, second), first, second)
    return word.replace("Y", "y")


def _region(word: str, start: int) -> int:
    """Where the next region begins: after the first consonant that follows a vowel."""
    match = _REGION.search(word, start)
    return match.end() if match else len(word)


def _without_plural(word: str) -> str:
    if word.endswith("sses"):
        return word[:-2]
    if word.endswith(("ied", "ies")):
        return word[:-3] + ("i" if len(word) > 4 else "ie")
    if word.endswith("s") and not word.endswith(("us", "ss")) and _VOWEL.search(word[:-2]):
        return word[:-1]
    return word


def _without_tense(word: str, first: int) -> str:
    if not (suffix := _TENSE.search(word)):
        return word
    base = word[: suffix.start()]
    if suffix[0].startswith("eed"):
        return base + "ee" if len(base) >= first else word
    if not _VOWEL.search(base):
        return word
    if base.endswith(_DOUBLES):
        return base[:-1]
    needs_e = base.endswith(("at", "bl", "iz")) or (len(base) == first and _SHORT_SYLLABLE.search(base))
    return base + "e" if needs_e else base


def _replace_suffix(word: str, rules: dict[str, str], region: int) -> str:
    """Only the longest suffix is tried, and only inside the region."""
    for start in range(max(0, len(word) - 7), len(word) - 1):
        if (suffix := word[start:]) in rules:
            applies = start >= region and word[:start].endswith(_ONLY_AFTER.get(suffix, ""))
            return word[:start] + rules[suffix] if applies else word
    return word


def _without_last_letter(word: str, first: int, second: int) -> str:
    last = len(word) - 1
    if word.endswith("e") and (last >= second or (last >= first and not _SHORT_SYLLABLE.search(word[:-1]))):
        return word[:-1]
    return word[:-1] if word.endswith("ll") and last >= second else word
