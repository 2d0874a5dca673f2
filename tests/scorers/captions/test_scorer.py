import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from spatial_evals.errors import MissingDataError
from spatial_evals.scorers.captions.forms import PTB
from spatial_evals.scorers.captions.scorer import LONGEST_ANSWER, CaptionScorer
from support.answers import item, report_of, score_pairs

WORDS = st.sampled_from(["the", "chair", "chairs", "left", "of", "Red", "red", "", "a\nb"])
ANSWERS = st.lists(WORDS, max_size=9).map(" ".join)
PAIRS = st.tuples(ANSWERS, st.lists(ANSWERS.filter(str.strip), min_size=1, max_size=3))


@pytest.mark.slow
@given(st.lists(PAIRS, min_size=1, max_size=6))
def test_bleu_rouge_and_cider_equal_pycocoevalcap(pairs):
    truth = {index: references for index, (_, references) in enumerate(pairs)}
    answers = {index: [answer] for index, (answer, _) in enumerate(pairs)}
    expected = {
        f"bleu{n}": score for n, score in enumerate(Bleu(4).compute_score(truth, answers, verbose=0)[0], 1)
    }
    expected["rouge_l"] = Rouge().compute_score(truth, answers)[0]
    expected["cider"] = Cider().compute_score(truth, answers)[0]
    report = score_pairs([CaptionScorer()], pairs)
    assert {name: report[name] / 100 for name in expected} == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("answer", "reference", "score"),
    [
        ("Chair", "chair", 100),
        ("trashcanned", "trashcanning", 60),
        ("couch", "sofa", 80),
        ("lamp", "chair", 0),
        ("chairs", "chair", 0),  # a stem and a synonym at once: METEOR's search takes neither
    ],
)
def test_meteor_weighs_each_kind_of_match(answer, reference, score):
    assert score_pairs([CaptionScorer()], [(answer, [reference])])["meteor"] == pytest.approx(score)


def test_a_breakdown_scores_each_part_as_a_corpus():
    pairs = [("red chair", ["red chair"]), ("red", ["red lamp"]), ("sink", ["sink"]), ("bed", ["big bed"])]
    items = [item(index, truth, tags={"type": "ab"[index // 2]}) for index, (_, truth) in enumerate(pairs)]
    report = report_of([CaptionScorer()], items, [answer for answer, _ in pairs])
    assert report.breakdown["type"]["a"]["cider"].value == score_pairs([CaptionScorer()], pairs[:2])["cider"]


def test_a_very_long_answer_is_cut_with_a_warning():
    report = score_pairs([CaptionScorer()], [("x" * LONGEST_ANSWER + " chair", ["chair"])])
    assert report["rouge_l"] == 0
    assert "20,000 characters" in report.warnings[-1]


def test_only_the_cross_check_needs_java(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert score_pairs([CaptionScorer(PTB)], [("A couch.", ["a sofa"])])["meteor"] > 0
    with pytest.raises(MissingDataError, match="builtin"):
        CaptionScorer(PTB, "pycocoevalcap").check()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
def test_the_cross_check_agrees_even_on_replies_that_derail_pycocoevalcap():
    pairs = [
        ("It is B.", ["b"]),
        ("The chair\ris next to\u2028the (wooden) table\x0b!", ["beside the wood tables", "a chair"]),
        ("chair ||| table\n\nlamp \ud83d", ["chair lamp"]),
        ("I can't see it, e.g. at 3 o'clock.", ["cannot be seen", "three o'clock"]),
        (None, ["red"]),
        ("", ["red"]),
    ]
    ours, theirs = (
        score_pairs([CaptionScorer(PTB, engine)], pairs) for engine in ("builtin", "pycocoevalcap")
    )
    for one, other in zip(ours.items, theirs.items, strict=True):
        assert one.statistics == {name: pytest.approx(value) for name, value in other.statistics.items()}
    assert CaptionScorer(PTB, "pycocoevalcap").signature() == {"captions": "pycocoevalcap"}
