import hashlib
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.scene.formats.scene_json import PROPOSALS_NAME, TABLE_NAME, read_scene, read_table
from spatial_evals.scene.scannet import table_builder
from spatial_evals.scene.scannet.table_builder import (
    SOURCE,
    build_proposals,
    build_table,
    known_hashes,
    proposal_hashes,
    read_records,
)
from support.mirror import BOXES, npy, serve_scene
from support.proposals import proposals
from support.scans import ROOM, SCENE_IDS, scene_of, write_sqa3d

FIRST, SECOND = SCENE_IDS


@pytest.fixture
def serve(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "cache"))

    return partial(serve_scene, mirror)


def test_the_table_holds_the_published_boxes(serve, tmp_path):
    serve(FIRST)
    path = build_table(DataFolder(tmp_path), [FIRST])
    entry = read_table(path)[FIRST]
    assert read_scene(FIRST, entry, path).objects == scene_of(*ROOM).objects
    assert (entry["scene_type"], entry["source_sha256"]) == ("Office", hashlib.sha256(BOXES).hexdigest())


def test_a_second_attempt_fetches_only_what_the_first_missed(serve, mirror, tmp_path):
    serve(FIRST)
    serve(SECOND, BOXES[:-20])
    with pytest.raises(MissingDataError, match=f"Could not fetch {SECOND}"):
        build_table(DataFolder(tmp_path), SCENE_IDS)
    serve(SECOND)
    mirror.requests.clear()
    assert list(read_table(build_table(DataFolder(tmp_path), SCENE_IDS))) == [FIRST, SECOND]
    assert all(SECOND in request for request in mirror.requests)


def test_builders_that_run_together_lose_no_scene(serve, tmp_path):
    ids = [f"scene900{number}_00" for number in range(4)]
    for scene_id in ids:
        serve(scene_id)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda scene_id: build_table(DataFolder(tmp_path), [scene_id]), ids))
    assert list(read_table(tmp_path / TABLE_NAME)) == ids


def test_a_known_hash_is_enforced(serve, tmp_path, monkeypatch):
    serve("scene0011_00")
    with pytest.raises(MissingDataError, match="wrong content"):
        build_table(DataFolder(tmp_path), ["scene0011_00"])
    assert not (tmp_path / TABLE_NAME).exists()
    monkeypatch.setattr(
        table_builder, "known_hashes", lambda: {"scene0011_00": hashlib.sha256(BOXES).hexdigest()}
    )
    assert build_table(DataFolder(tmp_path), ["scene0011_00"]).is_file()


def test_the_command_downloads_nothing_without_consent(serve, mirror, run, tmp_path):
    write_sqa3d(tmp_path, [FIRST])
    serve(FIRST)
    refused = run("fetch", "scenes", "--data-dir", tmp_path)
    assert (refused.status, mirror.requests) == (2, [])
    assert "Terms of Use" in refused.stderr
    assert run("fetch", "scenes", "--accept-scannet-terms", "--data-dir", tmp_path).status == 0
    assert "#7 lamp" in run("show", "sqa3d", "--data-dir", tmp_path).stdout


def test_offline_or_with_a_strange_id_nothing_is_fetched(tmp_path):
    with pytest.raises(MissingDataError, match="SPATIAL_EVALS_OFFLINE"):
        build_table(DataFolder(tmp_path), [FIRST])
    with pytest.raises(OptionError, match="Not ScanNet scene ids"):
        build_table(DataFolder(tmp_path), ["kitchen"])


def test_a_pickle_that_names_anything_else_is_refused(tmp_path):
    (tmp_path / "a.npy").write_bytes(npy([{"id": Fraction(1, 2)}]))
    with pytest.raises(InputError, match=r"fractions\.Fraction, which is not plain data"):
        read_records(tmp_path / "a.npy", ["id"])


@given(st.integers(0, len(BOXES) - 1))
def test_a_cut_file_gets_a_message(tmp_path_factory, length):
    path = tmp_path_factory.getbasetemp() / "cut.npy"
    path.write_bytes(BOXES[:length])
    with pytest.raises(InputError, match=r"cut\.npy"):
        read_records(path, ["id"])


def test_the_shipped_hashes_are_the_reference_tables(reference_data):
    table = read_table(reference_data / TABLE_NAME)
    assert known_hashes() == {scene_id: entry["source_sha256"] for scene_id, entry in table.items()}
    table = read_table(reference_data / PROPOSALS_NAME)
    assert proposal_hashes() == {scene_id: entry["source_sha256"] for scene_id, entry in table.items()}


def serve_proposals(mirror, scene_id, content):
    kind = "objects_info_3dvista_200c_wof"
    mirror.files[f"{SOURCE.removeprefix('https:/')}/scannet_object_info/{kind}/{kind}_{scene_id}.npy"] = (
        content
    )


def test_the_proposals_that_exist_are_fetched_on_request(serve, mirror, run, tmp_path, monkeypatch):
    monkeypatch.setattr(table_builder, "proposal_hashes", lambda: {FIRST: None})
    write_sqa3d(tmp_path)
    for scene_id in SCENE_IDS:
        serve(scene_id)
    serve_proposals(mirror, FIRST, npy(proposals()))
    assert run("fetch", "scenes", "--accept-scannet-terms", "--data-dir", tmp_path).status == 0
    assert not [request for request in mirror.requests if "3dvista" in request]
    flags = ("--objects", "predicted", "--data-dir", tmp_path)
    fetched = run("fetch", "scenes", "--accept-scannet-terms", *flags)
    assert fetched.status == 0 and f"no ready-made proposals for {SECOND}" in fetched.stderr
    assert "#0 sofa" in run("show", "sqa3d", *flags).stdout


def test_real_proposals_are_checked_and_read_as_in_the_reference_table(
    serve, mirror, reference_data, tmp_path
):
    key, other = "scene0011_00", "scene0050_00"
    content = next((reference_data / "proposals").glob(f"*{key}.npy")).read_bytes()
    for scene_id in (key, other):
        serve_proposals(mirror, scene_id, content)
    with pytest.raises(MissingDataError, match=f"(?s)Could not fetch {other}.*wrong content"):
        build_proposals(DataFolder(tmp_path), [key, other])
    assert read_table(tmp_path / PROPOSALS_NAME) == {key: read_table(reference_data / PROPOSALS_NAME)[key]}
