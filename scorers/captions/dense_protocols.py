"""How each of Scan2Cap's four scorers writes a caption and its references, and what it counts as a hit.

All put the plain words ``sos`` and ``eos`` around each text, and score them as words.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spatial_evals.scorers.captions.forms import TextForm

MAX_TOKENS = 30  # of a tokenised reference


@dataclass(frozen=True, slots=True)
class DenseProtocol:
    form: TextForm
    miss: str = "sos eos"  # the caption of an object that was not located, as it is scored
    tokenised: bool = False  # the references are the data set's tokens, not its descriptions
    reaches: Callable[[float, float], bool] = float.__ge__  # an IoU, a threshold


def joined(tokens: Sequence[str]) -> str:
    """A tokenised reference as text."""
    return " ".join(tokens[:MAX_TOKENS])


def _marked(text: str) -> str:
    return f"sos {text} eos"


def _vocabulary(text: str) -> str:
    return _marked(text) if text else "sos eos"


def _leo(text: str) -> str:
    # In this order, so that a caption's last stop is set apart too.
    return _marked(text).replace(". ", " . ")


def _chatscene(text: str) -> str:
    return _marked(text.replace("\n", " "))


def _chatscene_reference(text: str) -> str:
    # The tokeniser looks at the next word's case to tell an abbreviation from a sentence's end.
    return _marked(". ".join(sentence.capitalize() for sentence in text.split(". ")))


def _video3d(text: str) -> str:
    # The double spaces that this makes must stay: ROUGE-L matches the empty words between them.
    return _marked(text.replace(".", " . ").replace(",", " , ").lower())


PROTOCOLS = {
    "chatscene": DenseProtocol(TextForm(_chatscene, _chatscene_reference, ptb=True)),
    "video3d": DenseProtocol(TextForm(_video3d, _video3d), miss=_video3d("")),
    "leo": DenseProtocol(TextForm(_leo, _marked, meteor_single_spaces=True), tokenised=True),
    "scan2cap": DenseProtocol(TextForm(_vocabulary, _marked), tokenised=True, reaches=float.__gt__),
}
