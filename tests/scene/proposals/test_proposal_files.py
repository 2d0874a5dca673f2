import json
import math
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals import Evaluation
from spatial_evals.errors import InputError, MissingDataError, OptionError, SpatialEvalsError
from spatial_evals.records import SceneObject
from spatial_evals.scene.formats.scene_json import read_scene
from spatial_evals.scene.proposals.source import cleaned
from support import scans
from support.proposals import FOUND, KEPT, write_attributes, write_submission
from support.scans import ROOM, SCENE_IDS

FIRST, SECOND = SCENE_IDS
CENTER, SIZE, LOW, HIGH = [1, 2, 0.25], [0.4, 0.6, 0.5], [0.8, 1.7, 0], [1.2, 2.3, 0.5]
STOOL = {"id": 4, "label": "stool"}
LOCS = [ROOM[true][1] + ROOM[true][2] for true, _, _ in FOUND]


@pytest.mark.parametrize(
    "scene",
    [
        [{"bbox_id": 4, "target": "stool", "bbox_3d": CENTER + SIZE}],
        [STOOL | {"bbox_3d": [*CENTER, 0.6, 0.4, 0.5, math.pi / 2]}],
        # Turned about z and then about its own x: its axes lie along y, z and x.
        [STOOL | {"bbox_3d": [*CENTER, 0.6, 0.5, 0.4, math.pi / 2, math.pi / 2, 0]}],
        {"object_1": {"id": 4, "object_tag": "stool", "bbox_center": CENTER, "bbox_extent": SIZE}},
        [{"Object ID": "4", "label": 17, "className": "stool", "Center": CENTER, "Size": SIZE}],
        [STOOL | {"min": LOW, "max": HIGH}],
        [STOOL | {"box": [LOW, HIGH]}],
        [STOOL | {"bbox": [[x, y, z] for x in (1.2, 0.8) for y in (1.7, 2.3) for z in (0.5, 0)]}],
        {
            "segGroups": [
                STOOL
                | {
                    "obb": {
                        "centroid": CENTER,
                        "axesLengths": [0.6, 0.5, 0.4],
                        "normalizedAxes": [0, 1, 0, 0, 0, -1, -1, 0, 0],
                    }
                }
            ]
        },
    ],
)
def test_other_tools_field_names_give_the_same_object(scene):
    (stool,) = read_scene("den", scene, Path("den.json")).objects
    assert (stool.id, stool.label) == (4, "stool")
    assert stool.center + stool.size == pytest.approx(CENTER + SIZE)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ({"bbox": LOW + HIGH}, "could be corners, or a centre and a size"),
        ({"box": [HIGH, LOW]}, "not a minimum corner"),
        ({"bbox_3d": [*CENTER, *SIZE, 90]}, "must be radians"),
    ],
)
def test_an_ambiguous_box_is_refused(box, message):
    with pytest.raises(InputError, match=message):
        read_scene("den", [STOOL | box], Path("den.json"))


@given(st.lists(st.tuples(st.integers(0, 30), st.floats(0, 1)), max_size=12))
def test_cleaning_keeps_the_surest_of_boxes_that_coincide(found):
    # Unit cubes along x have an IoU over 0.9 when they are under 1/19 apart.
    objects = [SceneObject(n, "box", (x / 100, 0, 0), (1, 1, 1)) for n, (x, _) in enumerate(found)]
    scores = {n: score for n, (_, score) in enumerate(found)}
    kept = cleaned(objects, scores, None)
    assert not any(math.dist(a.center, b.center) < 1 / 19 for a, b in combinations(kept, 2))
    for thing in objects:
        assert any(
            math.dist(k.center, thing.center) < 1 / 19 and scores[k.id] >= scores[thing.id] for k in kept
        )


@pytest.fixture
def data(tmp_path):
    for key in SCENE_IDS:
        scans.write_scan(tmp_path, key)
    scans.write_scanqa(tmp_path)
    return tmp_path


def objects_of(data, table, **options):
    evaluation = Evaluation("scanqa", data_dir=data, object_table=table, **options)
    evaluation.check()
    assert "objects:predicted-user-" in evaluation.signature
    return evaluation.scenes.get(FIRST).objects


def assert_found(objects, expected=KEPT):
    assert [(thing.id, thing.label) for thing in objects] == expected
    for thing in objects:
        assert thing.center + thing.size == pytest.approx(LOCS[thing.id], abs=1e-5)


def test_a_submission_gives_the_aligned_boxes_of_its_masks(data, caplog):
    folder = write_submission(data / "masks")
    assert_found(objects := objects_of(data, folder))
    assert objects[0].rgb == ROOM[9][3] and "read as NYU40" in caplog.text
    mask = folder / f"pred_mask/{FIRST}_1.txt"
    mask.write_text(mask.read_text().replace("1", "0"))
    assert_found(objects_of(data, folder, objects="predicted", min_score=0.5), KEPT[:1])


def test_a_submission_may_be_saved_on_windows_with_floats(data):
    folder = write_submission(data / "masks", (6.0, 7.0, 4.0, 5.0))
    for path in folder.rglob("*.txt"):
        text = (
            path.read_text()
            .replace("/", "\\")
            .replace("1\n", "255.0\n" if "mask" in path.parent.name[1:] else "1\n")
        )
        path.write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    assert_found(objects_of(data, folder, object_labels="nyu40"))


def test_scannet200s_ids_need_the_label_table(data):
    folder = write_submission(data / "masks", (6, 4, 11, 1163))
    with pytest.raises(InputError, match=r"1163.*object_labels"):
        objects_of(data, folder)
    (data / "labels.tsv").write_text("id\traw_category\n6\tsofa\n4\ttable\n4\ttables\n11\tbed\n1163\tchair\n")
    assert_found(objects_of(data, folder, object_labels=data / "labels.tsv"))


def test_an_id_with_several_names_gets_scannet200s(data):
    names = {
        "books": 22,
        "book": 22,
        "wardrobe closet": 99,
        "wardrobe": 99,
        "wardrobe cabinet": 99,
        "bed": 11,
    }
    (data / "labels.tsv").write_text("id\traw_category\n" + "".join(f"{n}\t{x}\n" for x, n in names.items()))
    found = objects_of(
        data, write_submission(data / "masks", (22, 99, 11, 11)), object_labels=data / "labels.tsv"
    )
    assert {thing.label for thing in found} == {"book", "wardrobe", "bed"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (f"{FIRST}.txt", "../other.txt 5 0.9", "outside the folder"),
        (f"{FIRST}.txt", "a.txt chair 0.9", "line 1: expected a mask's path"),
        (f"{FIRST}.txt", "a.txt 5 0.9", "masks that are missing"),
        (f"pred_mask/{FIRST}_0.txt", "1\n0\n", "has 2 lines"),
        (f"pred_mask/{FIRST}_0.txt", "0.2\n", "one whole number a line"),
    ],
)
def test_a_faulty_submission_is_explained(data, name, content, message):
    (write_submission(data / "masks") / name).write_text(content)
    with pytest.raises(SpatialEvalsError, match=message):
        objects_of(data, data / "masks")


def test_masks_need_the_mesh(tmp_path):
    with pytest.raises(MissingDataError, match="need the mesh"):
        objects_of(scans.write_data_folder(tmp_path), write_submission(tmp_path / "masks"))


def test_attributes_lose_empty_masks_and_spare_labels(data):
    labels = [label for _, label, _ in FOUND]
    path = write_attributes(data / "a.pt", [*labels, "empty", "spare"], [*LOCS, (0,) * 6])
    assert_found(objects_of(data, path))
    with pytest.raises(OptionError, match="no scores"):
        objects_of(data, path, objects="predicted", min_score=0.5)
    with pytest.raises(InputError, match="must name each"):
        objects_of(data, write_attributes(data / "b.pt", labels[:2], LOCS))
    with pytest.raises(InputError, match=r"shape is \(1, 7\)"):
        objects_of(data, write_attributes(data / "c.pt", labels, [(1,) * 7]))


def test_objects_whose_foreign_ids_are_names_count_from_zero():
    scene = [{"instance_id": f"stool_{n}", "label": "stool", "box": [LOW, HIGH]} for n in (7, 3)]
    assert [thing.id for thing in read_scene("den", scene, Path("den.json")).objects] == [0, 1]


@pytest.mark.parametrize("name", ["{}.json", "{}/objects.json"])
def test_a_folder_of_one_file_for_each_scene_is_a_table(data, name):
    found = [{"bbox_id": 3, "target": "stool", "bbox_3d": [0.5, 0.5, 0.5, 1, 1, 1]}]
    for key in SCENE_IDS:
        (path := data / "pred" / name.format(key)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    (data / "pred" / "._junk.json").write_bytes(b"\0\5")
    (data / "merged.json").write_text(json.dumps(dict.fromkeys(SCENE_IDS, found)))
    folder, merged = (
        Evaluation("scanqa", data_dir=data, objects="predicted", object_table=data / table)
        for table in ("pred", "merged.json")
    )
    assert "#3 stool: at (0.50, 0.50, 0.50)" in folder.prompt(folder.items[0]).text
    assert folder.signature == merged.signature


def test_a_folder_is_a_submission_if_it_has_lists_of_masks_and_is_refused_if_it_has_nothing(data):
    (write_submission(data / "masks") / "metrics.json").write_text("{}")
    assert_found(objects_of(data, data / "masks"))
    (data / "empty").mkdir()
    with pytest.raises(InputError, match="holds neither objects"):
        objects_of(data, data / "empty")
