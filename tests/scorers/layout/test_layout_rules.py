import json
import math
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.scorers.layout import scene
from spatial_evals.scorers.layout.records import Layout, Placed, Truth, camera_turn, turned_position
from spatial_evals.scorers.layout.reply import (
    MAX_OBJECTS,
    drawable_objects,
    find_document,
    normalised,
    valid_layout,
)
from spatial_evals.scorers.layout.scorer import RATES, scene_statistics
from support.layouts import document, thing

BED = Placed("bed", (1, 1, 0.5), (1.5, 2, 1), 90)
PICTURE = Placed("wall_art", (0, 2.9, 1.5), (1, 0.01, 0.6), 180)
DESKS = tuple(
    Placed("simple_desk", (x, y, 0.4), (1, 0.6, 0.8), 0, f"Desk(5).{x}{y}")
    for x in (-1.5, 0, 1.5)
    for y in (-1, 1)
)
BEDROOM = Truth("bedroom", (6, 6, 3), (BED, PICTURE), (BED, PICTURE), 0)
OFFICE = Truth("office", (6, 6, 3), DESKS, DESKS, 90)


def statistics(truth, *objects):
    return scene_statistics(truth, Layout(truth.room_type, objects))


def parse(text, truth=BEDROOM):
    return valid_layout(normalised(find_document(text)), truth)


@pytest.mark.parametrize("truth", [BEDROOM, OFFICE])
def test_the_truth_scores_one_with_and_without_the_guard(truth):
    row = statistics(truth, *truth.visible)
    defined = [rate for rate in RATES if rate in row]
    assert len(defined) == (6 if truth.is_grid else 9)
    assert {row[rate] for rate in defined} == {row[f"guarded_{rate}"] for rate in defined} == {1}


@pytest.mark.parametrize(
    ("change", "failed"),
    [
        ({"position": (1.25, 1, 0.5)}, set()),
        ({"position": (1.35, 1, 0.5)}, {"pa"}),
        ({"position": (1, 1, 9)}, set()),  # a matched object takes its partner's height
        ({"position": (-2.5, 1, 0.5)}, {"pa", "ba", "ibr"}),
        ({"yaw": 120}, set()),
        ({"yaw": 121}, {"ra"}),
        ({"dimensions": (1.5, 2, 1.1)}, {"ibr"}),  # so a taller box reaches below the floor
    ],
)
def test_thresholds(change, failed):
    row = statistics(BEDROOM, BED._replace(**change), PICTURE)
    assert {rate for rate in RATES if row.get(rate, 1) < 1} == failed


def test_a_picture_keeps_its_own_height():
    assert statistics(BEDROOM, BED, PICTURE._replace(position=(0, 2.9, 0.5)))["ba"] == 0.5


def test_matching_minimises_the_total_and_has_no_distance_limit():
    chairs = tuple(Placed("chair", (x, 0, 0.5), (0.5, 0.5, 1), 0) for x in (0, 1))
    guesses = (chair._replace(position=(x, 0, 0.5)) for chair, x in zip(chairs, (50, 0.6), strict=True))
    row = statistics(Truth("kitchen", (6, 6, 3), chairs, chairs, 0), *guesses)
    assert (row["rr"], row["position_error"]) == (1, pytest.approx((0.6 + 49) / 2))


def test_abstaining_is_undefined_officially_and_a_failure_when_guarded():
    no_yaw = statistics(BEDROOM, BED._replace(yaw=None))
    assert "ra" not in no_yaw
    assert (no_yaw["guarded_ra"], no_yaw["pa"], no_yaw["guarded_pa"]) == (0, 1, 0.5)
    two_desks = statistics(OFFICE, *DESKS[:2])
    assert "gsr" not in two_desks
    assert two_desks["guarded_gsr"] == 0


@pytest.mark.parametrize("size", [(0, 0, 0), (0.1, 0.1, 0.1), (1.5, 2, 0), (-1.5, -2, 1), (math.nan, 2, 1)])
def test_near_zero_boxes_fail_when_guarded(size):
    row = statistics(BEDROOM, BED._replace(dimensions=size))
    assert (row["pa"], row["nor"], row["near_zero_boxes"]) == (1, 1, 1)
    assert {row[f"guarded_{rate}"] for rate in RATES[2:9]} == {0}


@pytest.mark.parametrize("size", [(5, 5, 0), (0, 5, 5), (0, 0, 1000)])
def test_sheets_and_needles_are_near_zero_however_large(size):
    assert statistics(BEDROOM, BED._replace(dimensions=size))["near_zero_boxes"] == 1


def test_a_speck_cannot_join_a_grid_under_another_name():
    office = Truth("office", (6, 6, 3), (*DESKS, PICTURE), DESKS, 0)
    row = statistics(office, *(desk._replace(category="desk", dimensions=(0.1, 0.1, 0.1)) for desk in DESKS))
    assert (row["gcr"], row["guarded_gcr"]) == (1, 0)


@pytest.mark.parametrize(("truth", "rates"), [(BEDROOM, ("pa", "ra", "ba")), (OFFICE, ("gcr",))])
def test_flooding_the_room_is_free_officially_and_dilutes_the_hits_when_guarded(truth, rates):
    row = statistics(truth, *truth.visible * 4)
    assert {(row[rate], row[f"guarded_{rate}"]) for rate in rates} == {(1, 0.25)}


def test_flat_things_and_honest_underestimates_are_not_near_zero():
    row = statistics(
        BEDROOM, BED._replace(dimensions=(0.75, 1, 0.5)), PICTURE._replace(dimensions=(1, 0, 0.6))
    )
    assert row["near_zero_boxes"] == 0


@pytest.mark.parametrize("truth", [BEDROOM, OFFICE])
def test_a_parse_failure_costs_only_psr_officially(truth):
    row = scene_statistics(truth, None)
    assert [rate for rate in RATES if rate in row] == ["psr"]
    assert [row[key] for key in row if key.startswith("guarded_")] == [0] * (6 if truth.is_grid else 9)


def test_coverage_counts_unseen_cells_and_drops_the_teachers_desk():
    teacher = Placed("simple_desk", (0.7, 2.5, 0.4), (1, 0.6, 0.8), 180, "Desk(9)")
    assert (
        statistics(Truth("classroom", (6, 6, 3), (*DESKS, teacher), DESKS[:3], 0), *DESKS[:3])["gcr"] == 0.5
    )


def test_a_centimetre_of_jitter_makes_a_row_of_its_own():
    assert scene.coverage([(0, 0), (1, 0)], [(0, 0.2), (1, 0.2)]) == 1
    assert scene.coverage([(0, 0), (1, 0.01)], [(0, 0.2), (1, 0.2)]) == 0


def test_self_consistency():
    assert scene.self_consistency([(0, 0), (1, 0), (2, 0), (3, 0.28)]) == 0.75
    assert scene.self_consistency([(0, 0), (1, 1), (2, 2)]) is None


@given(st.floats(-20, 20).filter(lambda angle: abs(math.degrees(angle) % 90 - 45) > 1e-6))
def test_the_models_y_is_the_wall_direction_nearest_the_line_of_sight(angle):
    x, y, _ = turned_position((0, 1, 0), camera_turn(angle))
    assert {abs(x), abs(y)} == {0, 1}
    assert -math.sin(angle) * x + math.cos(angle) * y > math.sqrt(0.5)


_vectors = st.tuples(*[st.integers(-2, 20).map(lambda n: n / 10)] * 3)


@pytest.mark.slow
@given(st.lists(st.builds(Placed, st.just("a"), _vectors, _vectors, st.integers(0, 359)), max_size=12))
def test_the_sweep_finds_what_all_pairs_find(objects):
    found = [scene.box_of(placed) for placed in objects]
    pairs = combinations(range(len(found)), 2)
    assert scene.colliding(found) == {
        i for pair in pairs if scene.iou(*(found[k] for k in pair)) >= 0.03 for i in pair
    }


GOOD = json.dumps(document([thing("Bed ", (1, 1, 0.5), yaw="90.9")]))


@pytest.mark.parametrize("text", [GOOD, f"```json\n{GOOD}\n```", f"Here: {GOOD} Done.", GOOD[:-2]])
def test_readings(text):
    assert parse(text).objects[0][:4] == ("bed", (1, 1, 0.5), (1, 1, 1), 90)


@pytest.mark.parametrize(
    "text", ["", GOOD[:-3], f"[{GOOD}]", f"Use {{x}}: {GOOD}", GOOD.replace("[1, 1, 0.5]", "[NaN, 1, 1]")]
)
def test_failures(text):
    assert parse(text) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "[" * 200_000,
        '{"a":' * 50_000,
        "{" * 200_000,
        '{"' + "\\" * 200_001,
        "```" * 100_000,
        '{"scene": ' + "9" * 100_000 + "}",
        GOOD.replace('"90.9"', "9" * 400),
        json.dumps(document([thing("bed", (0, 0, 0))] * (MAX_OBJECTS + 1))),
    ],
    ids=range(8),
)
def test_deep_and_long_replies_are_parse_failures(text):
    assert parse(text) is None


@pytest.mark.slow
def test_the_largest_reply_is_scored():
    layout = parse(json.dumps(document([thing("bed", (0, 0, 0))] * MAX_OBJECTS)))
    assert scene_statistics(BEDROOM, layout)["nhr"] == 1 / MAX_OBJECTS


_numbers = st.floats() | st.integers() | st.sampled_from([1e308, -1e308, 10**400, "1e999", "nan", True])
_values = st.recursive(
    st.none() | _numbers | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["scene", "objects"]), inner),
    max_leaves=4,
)
_triples = st.lists(_numbers, min_size=3, max_size=3)
_entries = st.fixed_dictionaries(
    {
        "id": st.just("a"),
        "category": st.sampled_from(["bed", "wall_art", "simple_desk", "desk_chair"]),
        "position": _triples,
        "dimensions": _triples,
        "rotation_yaw": st.none() | st.floats(allow_nan=False, allow_infinity=False),
    }
)


@st.composite
def replies(draw):
    entries = draw(st.lists(_entries, max_size=5))
    reply = document(entries)
    if draw(st.booleans()):
        part = draw(st.sampled_from([reply, reply["scene"], reply["scene"]["room"], *entries]))
        part[draw(st.sampled_from(list(part)))] = draw(_values)
    text = json.dumps(reply)
    if draw(st.integers(0, 3)) == 3:
        start = draw(st.integers(0, len(text)))
        text = (
            text[:start] + draw(st.text('{}[]",\\`', max_size=3)) + text[start + draw(st.integers(0, 40)) :]
        )
    return text


@pytest.mark.slow
@given(replies())
def test_no_reply_crashes_or_leaves_the_scale(text):
    for truth in (BEDROOM, OFFICE, Truth("bedroom", (6, 6, 3), (BED,), (BED,), None)):
        drawable_objects(find_document(text), truth.turn_deg)
        row = scene_statistics(truth, parse(text, truth))
        assert all(map(math.isfinite, row.values()))
        assert all(0 <= row.get(prefix + rate, 0) <= 1 for rate in RATES for prefix in ("", "guarded_"))
