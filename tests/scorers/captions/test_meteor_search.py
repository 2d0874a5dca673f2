"""The short cuts of METEOR's search change no result."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.scorers.captions.meteor import meteor_counts, meteor_of_item
from spatial_evals.scorers.captions.meteor_tables import fingerprint, phrase_fingerprints

_WORDS = [
    "the",
    "a",
    "is",
    "chair",
    "chairs",
    "sofa",
    "couch",
    "next",
    "to",
    "close",
    "near",
    "in",
    "front",
    "of",
]
_TEXTS = st.lists(st.sampled_from(_WORDS), max_size=12).map(" ".join)


@pytest.mark.slow
@given(_TEXTS, st.lists(_TEXTS, min_size=2, max_size=5))
def test_the_best_reference_is_never_passed_over(answer, references):
    each = [meteor_counts(answer, [reference]) for reference in references]
    assert meteor_counts(answer, references) == max(each, key=meteor_of_item)


@given(st.lists(st.text(min_size=1, max_size=12), max_size=6))
def test_a_phrases_fingerprint_follows_from_its_words(words):
    phrases = [" ".join(words[at : at + n]) for at in range(len(words)) for n in (1, 2, 3)[: len(words) - at]]
    assert phrase_fingerprints(words, 3) == list(map(fingerprint, phrases))
