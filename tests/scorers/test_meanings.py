import pytest

from spatial_evals.evaluation import Evaluation
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.records import Item, Prediction, Question
from spatial_evals.scorers.boxes.detection import MeanAveragePrecision
from spatial_evals.scorers.boxes.grounding import BoxAccuracy, BoxSetF1, Reachable, Targets
from spatial_evals.scorers.qa.protocols import qa_scorers
from support.grounding import cube


def test_every_metric_has_a_meaning_of_its_own():
    options = {"ideal_bench": {"diagnostics": True}}
    sets = [MeanAveragePrecision(["bed", "sofa"]).metrics, Reachable().metrics]  # these need data
    for name, entry in load_catalogue().benchmarks.items():
        for protocol in entry.protocols if name != "scannet_detection" else ():
            sets.append(Evaluation(name, protocol=protocol, **options.get(name, {})).metrics)
    assert [metric.name for metrics in sets for metric in metrics if not metric.meaning] == []
    assert all(len({metric.meaning for metric in metrics}) == len(metrics) for metrics in sets)


def reasons(scorers, item, answer, metric):
    prediction = Prediction(item.id, "ok", answer, answer)
    row = {}
    for scorer in scorers:
        row |= scorer.statistics([item], [prediction])[0]
    found = [reason for scorer in scorers for reason in scorer.explain(item, prediction, row)]
    return {reason.name: reason.text for reason in found if metric in reason.metrics}


@pytest.mark.parametrize(
    ("protocol", "answer", "references", "metric", "expected"),
    [
        ("leo", "Brown.", "dark brown|brown", "em", {"first-hit rule": "“dark brown”"}),
        ("leo", "Brown.", "brown|dark brown", "em", {}),
        ("leo", "blue", "brown", "em", {}),
        ("leo", "brown", "red|dark brown", "em", {"overlap only": "“dark brown”"}),
        ("leo", "north", "no", "em_guarded", {"loophole": "part of a word"}),
        ("leo", "?", "no", "em_refined", {"blank": "no letter"}),
        ("leo", "A B", "B", "em", {"not one letter": "letter"}),
        ("leo", "left or right", "left", "em_refined", {"overlap only": "“left”", "loophole": "rival"}),
        ("leo", "1.5", "15", "em", {"equal after cleaning": "“fifteen”"}),
        ("scanqa", "Brown.", "brown", "em", {"spelling": "punctuation"}),
        ("chatscene", "2", "2", "em_refined", {"spelling": "number"}),
    ],
)
def test_a_match_says_which_rule_decided(protocol, answer, references, metric, expected):
    item = Item(Question("1", "room", "What is it?"), tuple(references.split("|")))
    found = reasons(qa_scorers(protocol, "scanqa")[:2], item, answer, metric)
    assert found.keys() == expected.keys()
    assert all(words in found[name] for name, words in expected.items())


def test_a_score_of_another_version_gets_no_reason():
    item = Item(Question("1", "room", "?"), ("dark brown", "brown"))
    scorer = qa_scorers("leo", "scanqa")[0]
    assert not list(scorer.explain(item, Prediction("1", "ok", "", "brown"), {"em": 1, "em_refined": 1}))


def test_a_box_says_by_how_much_it_missed():
    true, half_over = ((0, 0, 0), (2, 1, 1)), ((1, 0, 0), (3, 1, 1))  # they share a third of their union
    item = Item(Question("1", "room", "?"), truth=Targets((true,), "unique", {4: true}))
    accuracy, f1 = [BoxAccuracy(["unique"])], [BoxSetF1(["unique"])]
    assert "0.333, and 0.5" in reasons(accuracy, item, half_over, "all_0.5")["too little overlap"]
    assert reasons(accuracy, item, half_over, "all_0.25") == {}
    assert list(reasons(accuracy, item, cube(9), "all_0.25")) == ["no overlap"]
    assert list(reasons(accuracy, item, 5, "all_0.5")) == ["no such object"]
    assert list(reasons(f1, item, [4, 4], "all_0.5")) == ["too many objects"]
