import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.records import Item, Prediction, Question
from spatial_evals.scorers.boxes.detection import Detections, MeanAveragePrecision
from spatial_evals.scorers.metric import SceneTable
from spatial_evals.scorers.resampling import combine


def scores_of(scenes, weights=None):
    """A scene is targets (class, start) and detections (class, start, score), all bars of length 4."""

    def detections(rows):
        boxes = [((row[1], 0, 0), (row[1] + 4, 1, 1)) for row in rows]
        return Detections([row[0] for row in rows], boxes, [row[-1] for row in rows])

    scorer = MeanAveragePrecision(["a", "b"])
    items = [Item(Question(f"{i:03}", f"{i:03}", ""), truth=detections(s[0])) for i, s in enumerate(scenes)]
    answers = [Prediction(f"{i:03}", "ok", answer=detections(s[1])) for i, s in enumerate(scenes)]
    table = SceneTable(scorer.statistics(items, answers), [item.id for item in items])
    return dict(zip((m.name for m in scorer.metrics), combine(scorer.metrics, table, weights), strict=True))


def by_definition(scenes, label, limit):
    found = [
        (i, start, score) for i, (_, rows) in enumerate(scenes) for c, start, score in rows if c == label
    ]
    taken, hits = set(), []
    for scene, start, _ in sorted(found, key=lambda row: -row[2]):
        shared = [max(0, 4 - abs(start - other)) for c, other in scenes[scene][0] if c == label] or [0]
        best = (scene, shared.index(max(shared)))
        hits.append(max(shared) / (8 - max(shared)) > limit and best not in taken)
        taken |= {best} if hits[-1] else set()
    precision = [sum(hits[:rank]) / rank for rank in range(1, len(hits) + 1)]
    total = sum(c == label for targets, _ in scenes for c, _ in targets)
    return 100 * sum(max(precision[i:]) for i, hit in enumerate(hits) if hit) / total if total else np.nan


def test_a_false_alarm_in_an_empty_scene_counts():
    assert scores_of([([(0, 0)], [(0, 0, 0.5)]), ([], [(0, 0, 0.9)])])["mean_ap_a_0.5"] == 50


def test_a_class_without_targets_stays_out_of_the_mean():
    scores = scores_of([([(0, 0)], [(0, 0, 0.5), (1, 9, 0.9)])])
    assert np.isnan(scores["mean_ap_b_0.5"]) and scores["mean_ap_macro_avg_0.5"] == 100


def test_ties_rank_by_scene_and_then_as_listed():
    hit, miss = (0, 0, 1.0), (0, 9, 1.0)
    assert scores_of([([(0, 0)], [hit, miss])])["mean_ap_a_0.5"] == 100
    assert scores_of([([(0, 0)], [miss, hit])])["mean_ap_a_0.5"] == 50
    assert scores_of([([], [miss]), ([(0, 0)], [hit])])["mean_ap_a_0.5"] == 50


places = (st.integers(0, 1), st.integers(0, 5))
scene_lists = st.lists(
    st.tuples(
        st.lists(st.tuples(*places), max_size=4), st.lists(st.tuples(*places, st.integers(0, 4)), max_size=6)
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.slow
@given(scene_lists)
def test_equals_the_definition(scenes):
    scores = scores_of(scenes)
    for label, name in enumerate("ab"):
        for limit in (0.25, 0.5):
            expected = by_definition(scenes, label, limit)
            assert scores[f"mean_ap_{name}_{limit}"][0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.slow
@given(scene_lists, st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_a_resample_equals_repeating_its_scenes(scenes, counts):
    serial = iter(range(100))
    scenes = [(targets, [(c, x, s + next(serial) / 100) for c, x, s in rows]) for targets, rows in scenes]
    counts = counts[: len(scenes)]
    repeated = [scene for scene, count in zip(scenes, counts, strict=True) for _ in range(count)]
    scores = scores_of(scenes, np.array([counts, counts], float))
    for limit in (0.25, 0.5):
        expected = by_definition(repeated, 0, limit)
        assert scores[f"mean_ap_a_{limit}"][0] == pytest.approx(expected, nan_ok=True)
