"""The published question-answering scorers and our own, each a composition of shared parts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from spatial_evals.scorers.captions.forms import PTB, TextForm
from spatial_evals.scorers.captions.nltk_words import nltk_words
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa.guarded import GuardedRule, GuardedScorer, guarded_match, guarded_unicode_match
from spatial_evals.scorers.qa.matching import (
    LEO,
    REAL3DQA,
    SCANREQA,
    STRICT,
    UNICODE,
    Matcher,
    MatchScorer,
    RankedScorer,
    member,
    member_first,
)
from spatial_evals.scorers.qa.normalising import normalise_chatscene, normalise_leo, normalise_scanreqa
from spatial_evals.scorers.qa.unicode_words import normalise_unicode

Family = Literal["scanqa", "sqa3d"]


@dataclass(frozen=True, slots=True)
class Protocol:
    matcher: Matcher
    captions: TextForm | None = None
    ranks: bool = False  # reports em_at_10
    guarded: GuardedRule = guarded_match


def _without_final_stops(text: str) -> str:
    return text.rstrip(".")


_SHARED = {
    "leo": Protocol(LEO, TextForm(normalise_leo, normalise_leo, meteor_single_spaces=True)),
    "unicode": Protocol(
        UNICODE, TextForm(normalise_unicode, normalise_unicode), guarded=guarded_unicode_match
    ),
    "real3dqa": Protocol(REAL3DQA),
    "scanreqa": Protocol(
        SCANREQA, TextForm(normalise_scanreqa, normalise_scanreqa, meteor_single_spaces=True)
    ),
}
PROTOCOLS: dict[Family, dict[str, Protocol]] = {
    "scanqa": {
        **_SHARED,
        "scanqa": Protocol(STRICT, PTB, ranks=True),
        # Chat-Scene normalises the answer but not ScanQA's references, so "2" does not match "2".
        "chatscene": Protocol(
            Matcher(member_first, normalise_chatscene), TextForm(normalise_chatscene, ptb=True)
        ),
        "video3d": Protocol(STRICT, TextForm(_without_final_stops)),
        "revisiting": Protocol(STRICT, TextForm(nltk_words, nltk_words), ranks=True),
    },
    "sqa3d": {
        **_SHARED,
        "sqa3d_strict": Protocol(STRICT),
        "chatscene": Protocol(
            Matcher(member_first, normalise_chatscene, normalise_leo),
            TextForm(normalise_chatscene, normalise_leo, ptb=True),
        ),
        "video3d": Protocol(Matcher(member, normalise_leo, normalise_leo)),
    },
}


def matcher_of(protocol: str, family: Family, credit_blanks: bool = False) -> Matcher:
    return replace(PROTOCOLS[family][protocol].matcher, credit_blanks=credit_blanks)


def qa_scorers(
    protocol: str, family: Family, caption_engine: str = "builtin", credit_blanks: bool = False
) -> list[Scorer]:
    """The scorers of upstream's metrics for a family of benchmarks, and of ``em_guarded``."""
    parts, matcher = PROTOCOLS[family][protocol], matcher_of(protocol, family, credit_blanks)
    scorers: list[Scorer] = [MatchScorer(matcher, protocol), GuardedScorer(protocol, parts.guarded)]
    if parts.ranks:
        scorers.append(RankedScorer(credit_blanks))
    if parts.captions:
        from spatial_evals.scorers.captions.scorer import CaptionScorer

        scorers.append(CaptionScorer(parts.captions, caption_engine, credit_blanks))
    return scorers
