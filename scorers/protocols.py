"""The published question-answering scorers, each a composition of shared parts."""

from __future__ import annotations

from typing import Literal

from spatial_evals.scorers.matching import (
    LEO,
    REAL3DQA,
    SCANREQA,
    STRICT,
    Matcher,
    MatchScorer,
    RankedScorer,
    member,
    member_first,
)
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.normalising import normalise_chatscene, normalise_leo

Family = Literal["scanqa", "sqa3d"]


def qa_scorers(protocol: str, family: Family, caption_engine: str = "builtin") -> list[Scorer]:
    matcher = {"leo": LEO, "real3dqa": REAL3DQA, "scanreqa": SCANREQA}.get(protocol, STRICT)
    if protocol == "chatscene":
        matcher = Matcher(member_first, normalise_chatscene, normalise_leo if family == "sqa3d" else str)
    if (protocol, family) == ("video3d", "sqa3d"):
        matcher = Matcher(member, normalise_leo, normalise_leo)
    return [MatchScorer(matcher), *([RankedScorer()] if protocol in ("scanqa", "revisiting") else [])]
