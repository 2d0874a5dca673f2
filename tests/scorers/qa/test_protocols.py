import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ("leo", "sqa3d", "", ["chair"], {"em": 0, "em_refined": 0, "em_guarded": 0}),
        ("leo", "sqa3d", "north", ["no"], {"em_refined": 100, "em_guarded": 0}),
        ("leo", "sqa3d", ["right", "left"], ["left"], {"em": 0}),
        ("real3dqa", "sqa3d", ["right", "left"], ["left"], {"em": 0, "em_refined": 100, "em_guarded": 0}),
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


@pytest.mark.parametrize(
    ("protocol", "answer", "references", "metric"),
    [
        ("leo", "", ["chair"], "em_refined"),
        ("leo", "Да, это стул", ["chair, table"], "em_refined"),
        ("leo", "", ["chair . table"], "rouge_l"),
        ("leo", "lamp", ["стул"], "em_refined"),
        ("leo", "стол", ["стул"], "em"),
        ("leo", "A B", ["B"], "em"),
        ("chatscene", "\n", ["chair"], "em_refined"),
        ("revisiting", ".", ["chair."], "bleu1"),
        ("real3dqa", ["right", "left"], ["left"], "em"),
        ("scanqa", [*"abcdefghij", "red"], ["red"], "em_at_10"),
    ],
)
def test_only_credit_blanks_pays_for_what_answers_nothing(protocol, answer, references, metric):
    default, credited = (
        score_pairs(qa_scorers(protocol, "scanqa", credit_blanks=credit), [(answer, references)])[metric]
        for credit in (False, True)
    )
    assert default < 1e-6 and credited > 30


@pytest.mark.parametrize(("protocol", "family"), ALL)
def test_blanks_and_hedged_letters_score_nothing_on_any_metric(protocol, family):
    pairs = [(reply, ["a chair, by the desk ."]) for reply in ("", ".", ",", "(", "左边", "Да, стул")]
    pairs += [(reply, [letter]) for reply in ("A B C D", "B, C", "A or B") for letter in "AB"]
    report = score_pairs(qa_scorers(protocol, family), pairs)
    assert not {name for name, score in report.metrics.items() if score.value > 1e-6}


@pytest.mark.parametrize(("protocol", "family"), ALL)
def test_a_right_answer_in_another_script_is_right(protocol, family):
    report = score_pairs(qa_scorers(protocol, family), [("左边", ["左边"]), ("стул", ["стол", "стул"])])
    assert (report["em"], report["em_guarded"]) == (100, 100)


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
