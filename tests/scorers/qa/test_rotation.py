import pytest

from spatial_evals.scorers.qa.matching import STRICT
from spatial_evals.scorers.qa.rotation import RotationScorer
from support.answers import item, report_of


def rotated(groups, scorer=None, kinds=None):
    """A report on groups of answers to questions whose reference is "left"."""
    places = [(str(group), turn) for group, answers in enumerate(groups) for turn in range(len(answers))]
    items = [
        item(
            f"{group}{turn:02d}",
            ["left"],
            scene=group,
            group=group,
            tags={"type": (kinds or {}).get((group, turn), "a")},
        )
        for group, turn in places
    ]
    return report_of(
        [scorer or RotationScorer()], items, [answer for answers in groups for answer in answers]
    )


def test_shares_of_groups_with_at_least_so_many_right():
    report = rotated([["left"] * right + ["up"] * (4 - right) for right in (0, 1, 3, 4)])
    assert [report[name] for name in ("p1", "p2", "p3", "p4", "vrs")] == [75, 50, 50, 25, 50]
    assert report.metrics["vrs"].n == 4
    assert report.counts["incomplete_groups"] == 0


def test_an_incomplete_group_is_left_out_and_counted():
    report = rotated([["left", "up", "up", "up"], ["left"] * 3])
    assert (report["vrs"], report.counts["incomplete_groups"]) == (25, 1)
    assert "left out" in report.warnings[0]


def test_no_complete_group_gives_no_score():
    assert rotated([["left"] * 2])["vrs"] is None


def test_a_missing_prediction_is_wrong_and_keeps_its_group():
    report = rotated([["left", "left", "left", None]])
    assert (report["vrs"], report.counts["incomplete_groups"]) == (75, 0)


@pytest.mark.parametrize(("scorer", "vrs"), [(RotationScorer(), 75), (RotationScorer(STRICT.exact), 25)])
def test_the_rule_is_refined_match_unless_another_is_given(scorer, vrs):
    assert rotated([["left", "", "on the left", ["up", "left"]]], scorer)["vrs"] == vrs


def test_a_group_that_a_breakdown_splits_is_in_no_part():
    parts = rotated([["left"] * 4, ["up"] * 4], kinds={("0", 3): "b"}).breakdown["type"]
    assert (parts["a"]["vrs"].value, parts["a"]["vrs"].n, parts["b"]) == (0, 1, {})
