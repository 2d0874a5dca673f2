import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals import Evaluation, Item, Question, SpatialEvalsError, evaluate, score
from spatial_evals.scoring import load_report
from spatial_evals.selection import sample_of


def split(cells, group=1):
    return [
        Item(
            Question(f"{n}-{k}", f"s{scene}", "?"), group=f"g{n}" if group > 1 else None, tags={"type": kind}
        )
        for n, (scene, kind) in enumerate(cells)
        for k in range(group)
    ]


def ids(items):
    return [item.id for item in items]


@given(st.lists(st.tuples(st.integers(0, 7), st.sampled_from("abcd")), min_size=1, max_size=60), st.data())
def test_each_scene_and_type_gets_its_share_to_within_one(cells, data):
    items, size = split(cells), data.draw(st.integers(1, len(cells)))
    chosen = sample_of(items, size, 3)
    assert len(chosen) == size and chosen == [item for item in items if item in chosen]
    for key in (lambda item: item.scene_id, lambda item: item.tags["type"]):
        taken = Counter(map(key, chosen))
        for name, count in Counter(map(key, items)).items():
            assert abs(taken[name] - size * count / len(items)) < 1
    assert set(ids(sample_of(random.Random(0).sample(items, len(items)), size, 3))) == set(ids(chosen))


@pytest.mark.slow
def test_an_item_of_a_small_scene_is_no_likelier_than_one_of_a_large():
    items = split([(0, "a")] * 12 + [(0, "b")] * 3 + [(1, "b"), (2, "a"), (2, "c"), (3, "c"), (3, "a")])
    times = Counter(item.id for seed in range(1500) for item in sample_of(items, 5, seed))
    assert all(abs(times[item.id] / 1500 - 0.25) < 0.04 for item in items)  # 3.6 standard errors


def test_groups_stay_whole_and_the_size_is_never_passed():
    items = split([(n % 3, "a") for n in range(9)], group=4)
    assert list(Counter(item.group for item in sample_of(items, 14, 0)).values()) == [4, 4, 4]
    mixed = items + [Item(Question(f"x{n}", "s0", "?")) for n in range(9)]
    assert all(0 < len(sample_of(mixed, 11, seed)) <= 11 for seed in range(30))
    with pytest.raises(SpatialEvalsError, match="groups of up to 4"):
        sample_of(items, 3, 0)


def test_contexts_shards_and_rescoring_agree_on_the_sample(tmp_path):
    blind = Evaluation("rooms", context="blind", sample=24)
    wanted, subset = ids(blind.items), blind.signature_fields()["subset"]
    assert subset.startswith("24-") and ids(Evaluation("rooms", sample="24").items) == wanted
    assert set(ids(Evaluation("rooms", sample=8, subset=wanted).items)) < set(wanted)
    for part in (0, 1):
        report = evaluate("rooms", lambda _: "left", context="blind", sample=24, shard=f"{part}/2")
        report.save(tmp_path / f"{part}.json")
    merged = load_report([tmp_path / "0.json", tmp_path / "1.json"])
    offline = score("rooms", dict.fromkeys(wanted, "left"), sample=24)
    assert merged.signature_fields["subset"] == offline.signature_fields["subset"] == subset


@pytest.mark.parametrize("size", [0, -1, 2.5, True, "many"])
def test_a_size_that_is_no_count_is_refused(size):
    with pytest.raises(SpatialEvalsError, match="for sample"):
        Evaluation("rooms", sample=size)
