"""The words by which prose refuses, hedges or denies, and those that it shares with its question."""

from __future__ import annotations

import re
from functools import partial

from spatial_evals.scorers.answers.words import VERBS

cue = partial(re.compile, flags=re.I)

PREPOSITIONS = (
    "to|of|on|in|at|by|from|near|nearest|beside|besides|between|behind|under|underneath|beneath|below|above"
    "|over|atop|inside|within|against|along|alongside|around|opposite|across|toward|towards|onto|facing"
    "|touching|containing|holding|supporting|among|amongst|than|unlike|versus|except|like|with"
)
ROLES = "anchor|landmark|reference"
CONNECTIVES = "and|or|but|not|so|because|since|as|which|that|while|if|then|thus|therefore|(?:al)?though"
GRAMMAR = f"{VERBS}|{CONNECTIVES}|{PREPOSITIONS}"

OR = cue(r"\W{0,4}(?:or|maybe|perhaps|possibly)\b")
CONCLUDING = cue(
    r"^\W*(?:and )?so\b(?! (?:does|do|is|are|far)\b)|^making\b|所以|因此|综上"
    r"|\b(?:therefore|thus|hence|consequently|overall|in (?:summary|short)|conclusion)\b"
    r"|\b(?:(?:i|we) (?:can )?)?conclude(?: that)?\b"
    r"|\b(?:this|that|which) (?:\w+ )?(?:means|suggests|indicates|implies|makes|gives|leaves)\b"
    r"|^(?:indicating|suggesting|meaning|implying|giving)\b|^(?:altogether|in total|in all)$"
)
DENIAL = cue(
    r"n't\b|\b(?:not|cannot|never|neither|nor|none|no|nothing|less|least|too \w+|wrong\w*|incorrect\w*"
    r"|inaccurate\w*|fails?|exclud\w+|eliminat\w+|rule[sd]? (?:\w+ )?out|rejected|unlikely|impossible|unable"
    r"|worse|worst|loose\w*|poor\w*|the other|far (?:from|away)|f[au]rther (?:away|back))\b|不|错误|排除"
)
_POSSIBILITY = cue(
    r"\b(?:if|unless|could|might|may|maybe|perhaps|possibl[ey]|runner-up)\b"
    r"|\bnot (?:\w+ )?(?:sure|certain)|\?"
)
_REFUSAL = cue(
    r"\b(?:(?:i|we)(?: am|'m)? (?:\w+ly )?(?:can ?not|can't|could ?n[o']t|unable|not able|not sure"
    r"|do(?: not|n't) (?:know|have))"
    r"|(?:not possible|impossible|hard|difficult|no way) to (?:say|tell|determine|answer|know|judge)"
    r"|can(?:not|'t) be (?:determined|answered|identified)"
    r"|(?:not enough|insufficient) (?:information|context)"
    r"|need more (?:information|context|detail)|does not (?:provide|contain) enough)|无法(?:确定|判断|回答)"
)
_GOES_ON = cue(r"\b(?:but|however|likely|probably|guess|typically|usually|estimate is|best)\b")
_SENTENCE = re.compile(r"(?<=[.!?]) |(?<=[.!?][\"”]) |(?<!:)\n+|\n+(?=- )")
_EMPTY_WORD = re.compile(
    rf"{GRAMMAR}|the|an?|it|its|this|these|there|i|my|me|you|your|we|how|many|what|where|one|be|am"
    r"|images?|pictures?|photos?|videos?|frames?|scene|room|shown|given|provided|visible|see|seen|total"
    r"|\w+ly|located|positioned|label+ed|marked|based|present|say|think|believe"
)


def sentences(text: str) -> list[str]:
    """A line that ends in a colon goes on in the next, unless a list follows."""
    return [sentence.replace("\n", " ") for sentence in _SENTENCE.split(text.replace(":\n\n", ":\n"))]


def stems(text: str) -> set[str]:
    """The starts of the words that say what a text is about."""
    words = re.findall(r"[^\W\d_]{2,}", text.lower())
    return {word.removesuffix("s")[:4] for word in words if not _EMPTY_WORD.fullmatch(word)}


def declines(text: str) -> bool:
    """Whether the text says that it cannot answer, and makes no guess after that."""
    found = _REFUSAL.search(text)
    return found is not None and not _GOES_ON.search(text, found.end(), found.end() + 2000)


def is_hedged(text: str) -> bool:
    """Whether the text only raises a possibility."""
    return bool(_POSSIBILITY.search(text))
