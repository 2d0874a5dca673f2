import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.errors import OptionError
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.scorers.qa.normalising import normalise_leo
from spatial_evals.scorers.qa.protocols import PROTOCOLS, qa_scorers
from support.answers import score_pairs

ALL = [(protocol, family) for family, protocols in PROTOCOLS.items() for protocol in protocols]
ORDINARY = [
    ("The brown chair.", ["brown chair", "chair"]),
    ("2", ["two"]),
    ("left of the couch", ["to the left of sofa"]),
]
ODD_REPLIES = [
    "chair\rtable",
    "chair\n\ntable\u2028lamp\x0b\x0c\x00",
    "chair ||| table",
    "chair \ud83d",
    "the chair is left " * 60_000,
    "a,b.'(-" * 150_000,
    " " * 1_000_000 + "x",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The 2 Chairs.", "two chairs"),
        ("1.5", "fifteen"),
        ("Let me think", "left me think"),
        ("chair/table", "chairtable"),
        ("the the chair", "the chair"),
        ("tv", "TV"),
        ("chair .", "chair "),
        ("chair \n", "chair\n"),
        ("3 o' clock", "three o'clock"),
        ("chair1 backwards 21 23", "chair backward 21 twenty-three"),
    ],
)
def test_leo_normaliser_keeps_its_quirks(text, expected):
    assert normalise_leo(text) == expected


@pytest.mark.parametrize(
    ("protocol", "family", "answer", "references", "expected"),
    [
        ("leo", "scanqa", "brown", ["dark brown", "brown"], {"em": 0, "em_refined": 100}),
        ("leo", "scanqa", "brown", ["brown", "dark brown"], {"em": 100, "em_refined": 100}),
        ("leo", "sqa3d", "", ["chair"], {"em": 0, "em_refined": 100, "em_guarded": 0}),
        ("leo", "sqa3d", "north", ["no"], {"em_refined": 100, "em_guarded": 0}),
        ("leo", "sqa3d", ["right", "left"], ["left"], {"em": 0}),
        ("real3dqa", "sqa3d", ["right", "left"], ["left"], {"em": 100, "em_guarded": 0}),
        ("scanreqa", "scanqa", "chair .", ["chair"], {"em": 100}),
        ("chatscene", "scanqa", "2", ["2"], {"em": 0, "em_refined": 0}),
        ("chatscene", "sqa3d", "2", ["2"], {"em": 100}),
        ("chatscene", "sqa3d", "", ["chair"], {"em_refined": 0}),
        ("scanqa", "scanqa", "Brown.", ["brown"], {"em": 0, "rouge_l": 100}),
        ("scanqa", "scanqa", ["red", "brown"], ["brown"], {"em": 0, "em_at_10": 100}),
        ("video3d", "scanqa", "brown..", ["brown"], {"em": 0, "rouge_l": 100}),
        ("video3d", "scanqa", "Brown", ["brown"], {"rouge_l": 0, "meteor": 100}),
        ("video3d", "sqa3d", "Brown.", ["brown"], {"em": 100}),
        ("revisiting", "scanqa", "brown.", ["brown"], {"bleu1": 50}),
        ("sqa3d_strict", "sqa3d", "Brown", ["brown"], {"em": 0, "em_guarded": 100}),
    ],
)
def test_where_the_protocols_disagree(protocol, family, answer, references, expected):
    report = score_pairs(qa_scorers(protocol, family), [(answer, references)])
    assert {name: report[name] for name in expected} == pytest.approx(expected)


def test_em_at_10_warns_of_longer_lists():
    report = score_pairs(qa_scorers("scanqa", "scanqa"), [([*"abcdefghij", "red"], ["red"])])
    assert report["em_at_10"] == 100
    assert "more than 10" in report.warnings[0]


@pytest.mark.parametrize(("protocol", "family"), ALL)
def test_no_prediction_or_no_reference_scores_nothing(protocol, family):
    report = score_pairs(qa_scorers(protocol, family), [(None, ["chair ."]), (None, [""]), ("chair", [])])
    assert all(score.value == pytest.approx(0, abs=1e-6) for score in report.metrics.values())


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["scanqa", "leo", "video3d", "revisiting"])
@pytest.mark.parametrize("reply", ODD_REPLIES, ids=range(len(ODD_REPLIES)))
def test_an_odd_reply_leaves_the_other_items_alone(protocol, reply):
    def others(answer):
        pairs = [ORDINARY[0], (answer, ["the chair is on the left"]), *ORDINARY[1:]]
        scored = score_pairs(qa_scorers(protocol, "scanqa"), pairs).items
        return [one.statistics for one in scored if one.id != "1"]

    assert others(reply) == others("lamp")


@pytest.mark.slow
@given(st.sampled_from(ALL), st.text(), st.lists(st.text(), min_size=1, max_size=3))
def test_any_text_gives_finite_statistics(protocol_and_family, answer, references):
    report = score_pairs(qa_scorers(*protocol_and_family), [(answer, references), ORDINARY[0]])
    json.dumps([one.statistics for one in report.items], allow_nan=False)
    assert all(
        0 <= score.value <= (1000 if name == "cider" else 100.001) for name, score in report.metrics.items()
    )


@pytest.mark.parametrize("family", PROTOCOLS)
def test_the_catalogue_offers_every_protocol(family):
    assert set(load_catalogue().entry(family).protocols) == set(PROTOCOLS[family]) - {"unicode"}


def test_an_unknown_protocol_lists_the_known_ones():
    with pytest.raises(OptionError, match="chatscene"):
        qa_scorers("revisiting", "sqa3d")
