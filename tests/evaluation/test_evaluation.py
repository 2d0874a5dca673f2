from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.errors import InputError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Hints, Item, Presentation, Question, Reply
from spatial_evals.selection import shard_of


@pytest.fixture(scope="module")
def rooms():
    return Evaluation("rooms")


@pytest.mark.parametrize(
    ("options", "listed"),
    [
        ({"contxt": "blind"}, "Did you mean 'context'"),
        ({"context": "his"}, "graph, blind, swapped"),
        ({"split": "dev"}, "test, val"),
        ({"protocol": "best"}, "leo, chatscene"),
        ({"extract": "all"}, "'answer' or 'none'"),
        ({"viewer": "above"}, "'relative'"),
        ({"shard": "4/4"}, "0/4 to 3/4"),
    ],
)
def test_a_wrong_option_lists_the_valid_ones(options, listed):
    with pytest.raises(OptionError, match=listed):
        Evaluation("sqa3d", **options)


def test_another_contexts_option_only_warns(caplog):
    assert "viewer" not in Evaluation("sqa3d", context="blind", viewer="relative").options
    assert "viewer has no effect" in caplog.text


def test_every_way_to_give_no_answer_is_wrong_and_counted(rooms):
    items = rooms.items
    right = [Reply(item.id, item.references[0]) for item in items]
    lost = [
        replace(right[0], truncated=True),
        replace(right[1], content=f"<think>{right[1].content}"),
        replace(right[2], content=" "),
        replace(right[3], content=None),
    ]
    report = rooms.report(lost + right[5:])
    assert report["accuracy"] == pytest.approx(99.5)
    expected = {"items": 1000, "predicted": 998, "missing": 2, "unparsed": 3, "failed": 1, "truncated": 2}
    assert expected.items() <= report.counts.items()


def test_the_layout_split_of_rooms_is_ideal_benchs():
    assert Evaluation("rooms", split="layout").signature == Evaluation("ideal_bench", split="rooms").signature


def test_foreign_ids_are_refused(rooms):
    with pytest.raises(InputError, match="val-scene0011-0"):
        rooms.report([Reply("val-scene0011-0", "chair")])


@pytest.mark.slow
def test_the_signature_changes_with_all_that_decides_a_score(rooms):
    changes = [{"seed": 1}, {"context": "blind"}, {"viewer": "none"}, {"extract": "none"}, {"shard": "0/2"}]
    signatures = {Evaluation("rooms", **options).signature for options in changes}
    assert len(signatures | {rooms.signature}) == len(changes) + 1
    assert Evaluation("rooms", viewer="pose", data_dir="elsewhere").signature == rooms.signature


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", ["{0}\r\n\r\n{1}\r\n", "\ufeffid\n{1}\n{0}", '["{0}", "{1}"]', '{{"id": "{0}"}}\n{{"id": "{1}"}}']
)
def test_a_subset_file_in_any_form_equals_the_ids(rooms, tmp_path, form):
    ids = [rooms.items[2].id, rooms.items[7].id]
    (tmp_path / "ids").write_text(form.format(*ids), encoding="utf-8")
    from_file = Evaluation("rooms", subset=tmp_path / "ids")
    assert [item.id for item in from_file.items] == ids
    assert from_file.signature == Evaluation("rooms", subset=",".join(ids)).signature


def test_a_subset_that_is_neither_file_nor_ids_is_refused():
    with pytest.raises(OptionError, match=r"not a file.*ids\.txt"):
        _ = Evaluation("rooms", subset="ids.txt").items


def test_only_a_privileged_context_gets_hints(rooms, monkeypatch):
    seen = []
    monkeypatch.setattr(rooms.context, "present", lambda _, hints: seen.append(hints) or Presentation())
    item = replace(rooms.items[0], hints=Hints((3,)))
    rooms.presentation(item)
    monkeypatch.setattr(type(rooms.context), "privileged", True)
    rooms.presentation(item)
    assert seen == [Hints(), Hints((3,))]


@pytest.mark.slow
@given(st.lists(st.integers(0, 12), min_size=1, max_size=60), st.data())
def test_shards_partition_the_items_and_keep_scenes_whole(scenes, data):
    items = [Item(Question(str(number), f"scene{scene}", "?")) for number, scene in enumerate(scenes)]
    count = data.draw(st.integers(1, len(set(scenes))))
    shards = [shard_of(items, f"{index}/{count}") for index in range(count)]
    assert all(shards)
    assert sorted(item.id for shard in shards for item in shard) == sorted(item.id for item in items)
    assert sum(len({item.scene_id for item in shard}) for shard in shards) == len(set(scenes))
