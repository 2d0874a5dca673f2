"""Signs that what prose names is not yet its answer: it works on, breaks off, or ends on something else.

These only ever withhold an answer. They read a skeleton, in which each mention is a slot.
"""

from __future__ import annotations

import re
from functools import partial

from spatial_evals.patterns import lazy
from spatial_evals.scorers.answers import cues
from spatial_evals.scorers.answers.cues import PREPOSITIONS, SLOT

_cue = partial(lazy, flags=re.I)

_BROKEN_OFF = _cue(
    rf"(?:[,:=(\[]|\b(?:and|but|so|the|a|is|are|be|has|which|about|roughly|{PREPOSITIONS}))\Z"
    rf"|\[[^\]]{{0,300}}\Z"
)
_WORKING = _cue(
    r"\b(?:let me|let's|let us|(?:i|we) (?:still )?(?:need|have) to|i need|step \d|start(?:ing)? with"
    r"|assum\w+|for (?:example|scale)|considered)\b|^[- ]*(?:first|next(?! to)|now)\b"
)
_FIRST_STEP = _cue(r"\bfirst\W*$|^[- ]*first\b")
_LOCATES_ANOTHER = _cue(rf"\b(?:is|stands|sits|and the) (?:\w+ ){{0,3}}(?:{PREPOSITIONS}) it\b")
_UNNAMED_OUTCOME = _cue(
    r"\b(?:the (?:answer|target|correct)|(?:so|therefore|thus|yet|but|and),? (?:it's |it is )?the|none"
    r"|there (?:is|are) no|latter|former)\b|目标"
    r"|[.\n][^.]{0,200}(?<!is )\bthe (?:\w+ )?one\b"
)
# A sentence that says more of the same thing, or of the estimate, and brings up nothing new.
_CONTINUES = _cue(
    r"\W*(?:(?:however|also|so|please|note that),? )*(?:it|this|that|they|these|both|all|note|keep in mind"
    r"|i hope|hope|let me know|confidence|reason|one (?:is|of)|(?:the )?(?:others?|rest|remaining)\b.{0,80}"
    r"\b(?:not|farther|further|too))\b|\W*它|- |\W*$"
)
_IDENTIFIES = _cue(rf"(?:\bis|\bbe|'s|是)(?: the)?(?: \w+){{0,2}},? ?\(?{SLOT}[)\s.]*\Z")


def breaks_off(skeleton: str) -> bool:
    """Whether the text stops in the middle of a sentence or a list."""
    return bool(_BROKEN_OFF.search(skeleton[-400:]))


def is_inconclusive(skeleton: str) -> bool:
    """Whether the answer may be something that the text has not named, or not yet."""
    if cues.declines(skeleton) or breaks_off(skeleton) or _LOCATES_ANOTHER.search(skeleton):
        return True
    sentences = cues.sentences(skeleton)
    last = max(number for number, sentence in enumerate(sentences) if SLOT in sentence)
    return bool(
        _WORKING.search(sentences[last].rpartition(SLOT)[0])
        or (last and _FIRST_STEP.search(sentences[last - 1]))
        or _UNNAMED_OUTCOME.search(skeleton.rpartition(SLOT)[2])
        or not all(map(_CONTINUES.match, sentences[last + 1 :]))
    )


def ends_by_identifying(skeleton: str) -> bool:
    """Whether a last sentence, after others, says which one something is: "The chair below is #14."."""
    *earlier, last = cues.sentences(skeleton.strip())
    return bool(earlier and _IDENTIFIES.search(last[-200:]) and not cues.is_hedged(last))
