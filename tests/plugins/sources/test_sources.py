import json

import numpy as np
import pytest

from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import InputError, MissingDataError, SpatialEvalsError
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.sources.folder import FolderOptions, SceneFolder
from spatial_evals.scene.scannet.scan import Scan
from support import meshes, scans
from support.scans import ROOM, SCENE_IDS

FIRST, SECOND = SCENE_IDS


@pytest.fixture
def data(tmp_path):
    scans.write_sqa3d(tmp_path)
    return tmp_path


def sqa3d(data, **options):
    return Evaluation("sqa3d", data_dir=data, **options)


def prompts(evaluation):
    return [evaluation.prompt(item).text for item in evaluation.items]


def test_without_scenes_a_run_names_three_ways_on_and_scoring_goes_ahead(data):
    with pytest.raises(
        MissingDataError, match=r"(?s)1\. .*ScanNet folder.*2\. .*fetch scenes.*3\. .*sqa3d_blind"
    ):
        sqa3d(data).check()
    assert "context:graph(viewer=pose)|objects:unknown" in sqa3d(data).signature


def test_a_scan_gives_aligned_boxes_and_geometry_and_is_preferred(data):
    scans.write_table(data)
    scans.write_scan(data)
    evaluation = sqa3d(data)
    scenes = evaluation.scenes
    assert [scenes.source_name(key) for key in SCENE_IDS] == ["scannet", "table"]
    for box, (label, center, size, rgb) in zip(scenes.get(FIRST).objects, ROOM, strict=True):
        assert (box.label, box.rgb) == (label, rgb)
        assert box.center + box.size == pytest.approx(center + size, abs=1e-5)
    assert scenes.get(FIRST).scan_center == pytest.approx(scans.to_raw((0, 0, 1.25)), abs=1e-5)
    assert scenes.source(FIRST).geometry(FIRST).vertices.max(axis=0) == pytest.approx((3, 2, 2.5), abs=1e-5)
    assert "is at (0.20, 0.10) with heading 90 degrees" in prompts(evaluation)[1]


def test_a_scan_is_derived_once_and_again_when_it_changes(data, monkeypatch):
    scans.write_scan(data)
    first = sqa3d(data).scenes
    scene, key = first.get(FIRST), first.source(FIRST).geometry_key(FIRST)
    origin = first.origin()
    with monkeypatch.context() as patch:
        patch.delattr(Scan, "_derive")
        assert sqa3d(data).scenes.get(FIRST) == scene
    scans.write_scan(data, boxes=ROOM[:-1])
    second = sqa3d(data).scenes
    assert len(second.get(FIRST).objects) == len(ROOM) - 1
    assert second.source(FIRST).geometry_key(FIRST) != key
    assert second.origin() != origin


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("*.aggregation.json", None, "lacks scene9000_00.aggregation.json"),
        ("*.ply", b"ply\nformat", r"vh_clean_2\.ply"),
        ("*.segs.json", b'{"segIndices": [3, 3]}', "covers 2 vertices"),
        (
            "*.aggregation.json",
            b'{"segGroups": [{"objectId": 0, "label": "a", "segments": [4]}]}',
            "segment 4",
        ),
        ("*.aggregation.json", b"[]", "no list segGroups"),
        ("*.txt", b"axisAlignment = 1 0 0", "16 numbers"),
    ],
)
def test_a_damaged_scan_stops_its_own_run_but_not_the_signature(data, part, content, message):
    scans.write_table(data)
    (path,) = scans.write_scan(data).glob(part)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(SpatialEvalsError, match=message):
        sqa3d(data).check()
    assert "objects:table-" in sqa3d(data).signature


def test_the_tables_fingerprint_follows_the_splits_content_alone(data):
    signature = sqa3d(data, object_table=scans.write_table(data)).signature
    entries = {key: scans.table_entry(scans.room(key)) for key in ("scene9005_00", SECOND, FIRST)}
    entries[FIRST]["objects"].reverse()
    own = data / "own.json"
    own.write_text(json.dumps(entries, indent=2), encoding="utf-8-sig")
    assert sqa3d(data, object_table=own).signature == signature
    entries[FIRST]["objects"][0]["label"] = "wardrobe"
    own.write_text(json.dumps(entries))
    assert sqa3d(data, object_table=own).signature != signature


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": [1, -1, 1]}, "object 7: size must give the box's full extents"),
        ({"center_position": [1, 2]}, "object 7: center_position must be a list of 3"),
        ({"center_position": [1, 2, float("nan")]}, "list of 3 numbers"),
        ({"label": None}, "label is missing"),
        ({"id": 0}, "ids 0 occur twice"),
        ({"avg_rgba": [0.5, 0.2, 0.1]}, "from 0 to 255"),
    ],
)
def test_a_bad_object_is_named(data, change, message):
    entry = scans.table_entry()
    entry["objects"][6] |= change
    scans.write_table(data, entries=dict.fromkeys(SCENE_IDS, entry))
    with pytest.raises(InputError, match=message):
        sqa3d(data).check()


def test_a_truncated_table_says_how_to_rebuild_it(data):
    path = scans.write_table(data)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=r"truncated.*fetch scenes"):
        sqa3d(data).check()
    assert "objects:unknown" in sqa3d(data).signature


def test_a_scan_without_its_alignment_is_reported_once_even_from_the_cache(data, caplog):
    for key in SCENE_IDS:
        (scans.write_scan(data, key) / f"{key}.txt").write_text("sceneType = Office\n")
        Scan.find(data / "scannet", key).scene()
    sqa3d(data).check()
    assert caplog.text.count("has no axisAlignment") == 1


@pytest.mark.parametrize("info", ["colorWidth = 1296\n", None])
def test_a_test_scan_is_drawn_but_has_no_graph(tmp_path, caplog, info):
    key, folder = "scene0707_00", tmp_path / "scannet" / "scans_test" / "scene0707_00"
    folder.mkdir(parents=True)
    mesh = folder / f"{key}_vh_clean_2.ply"
    (scans.write_scan(tmp_path / "other", key) / mesh.name).rename(mesh)
    if info:
        (folder / f"{key}.txt").write_text(info)
    scans.write_scanqa(tmp_path, [key])
    drawn = Evaluation("scanqa", data_dir=tmp_path, context="bev", size=64)
    drawn.check()
    assert drawn.prompt(drawn.items[0]).images[0].path().is_file()
    assert "drawn:mesh" in drawn.signature and "none for its test scans" in caplog.text
    with pytest.raises(MissingDataError, match="needs labelled boxes"):
        Evaluation("scanqa", data_dir=tmp_path).check()
    mesh.write_bytes(mesh.read_bytes().replace(bytes((200, 30, 30)), bytes((30, 200, 30))))
    assert Evaluation("scanqa", data_dir=tmp_path, context="bev", size=64).signature != drawn.signature


def folder_source(path, **options):
    return SceneFolder(None, FolderOptions(scenes_dir=path, **options), DataFolder(path))


def test_a_scene_folders_key_and_fingerprint_follow_its_colours(tmp_path):
    (tmp_path / "hall.glb").write_bytes(meshes.glb(np.full((3, 3), 0.2159, "<f4")))
    sources = [folder_source(tmp_path), folder_source(tmp_path, glb_colors="srgb")]
    assert [source.geometry("hall").colors[0, 0] for source in sources] == [128, 55]
    assert len({source.geometry_key("hall") for source in sources}) == 2
    assert len({source.fingerprint(["hall"]) for source in sources}) == 2


def test_a_scene_folder_takes_objects_geometry_or_both(tmp_path):
    (tmp_path / "hall").mkdir()
    desk = {"label": "desk", "center": [0, 0, 0.4], "size": [1, 1, 0.8], "color": "red"}
    (tmp_path / "hall" / "objects.json").write_text(json.dumps([desk]))
    for name in ("hall.npy", "yard.npy"):
        np.save(tmp_path / name, np.eye(3))
    source = folder_source(tmp_path)
    assert [source.has(key) for key in ("hall", "yard", "attic", "../hall")] == [True, True, False, False]
    assert [(box.id, box.rgb) for box in source.load("hall").objects] == [(0, (255, 0, 0))]
    assert source.load("yard").objects == ()
    assert source.geometry_key("hall").startswith("points:")
    before = source.fingerprint(["hall"])
    np.save(tmp_path / "hall.npy", 2 * np.eye(3))
    assert source.fingerprint(["hall"]) != before
    (tmp_path / "hall.json").write_text("[]")
    with pytest.raises(InputError, match="Keep one"):
        source.load("hall")


def test_a_scene_folder_may_be_scans_or_a_table(tmp_path):
    scan = scans.write_scan(tmp_path)
    for path in (scan.parent, scan.parent.parent, scans.write_table(tmp_path)):
        assert [box.label for box in folder_source(path).load(FIRST).objects] == [box[0] for box in ROOM]
    assert folder_source(scan.parent).geometry_key(FIRST).startswith("mesh:")


def test_a_scene_with_y_up_is_refused(tmp_path):
    for name, size in (("flat", [5, 4, 0.1]), ("stairs", [5, 1.2, 3]), ("upright", [5, 0.1, 4])):
        (tmp_path / f"{name}.json").write_text(
            json.dumps([{"label": "floor", "center": [0, 0, 0], "size": size}])
        )
    source = folder_source(tmp_path, scene_units="m")
    assert source.load("flat").objects and source.load("stairs").objects
    with pytest.raises(InputError, match="Make z up"):
        source.load("upright")


def test_a_scene_folder_in_millimetres_is_refused_until_that_is_said(tmp_path):
    desk = {"label": "desk", "center": [500, 0, 400], "size": [1000, 600, 800]}
    (tmp_path / "hall.json").write_text(json.dumps([desk]))
    np.save(tmp_path / "hall.npy", 3000 * np.eye(3))
    for read in (folder_source(tmp_path).load, folder_source(tmp_path).geometry_key):
        with pytest.raises(InputError, match="scene_units"):
            read("hall")
    told, huge = (folder_source(tmp_path, scene_units=units) for units in ("mm", "m"))
    assert (told.load("hall").objects[0].size, told.geometry("hall").vertices.max()) == ((1, 0.6, 0.8), 3)
    assert huge.geometry("hall").vertices.max() == 3000 and told.fingerprint(["hall"]).endswith("-mm")
    assert told.geometry_key("hall") != huge.geometry_key("hall")
