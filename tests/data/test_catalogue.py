import pytest

from spatial_evals.data.catalogue import DataFile, read_catalogue
from spatial_evals.errors import InputError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue

ENTRIES = load_catalogue().benchmarks


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
def test_every_entry_is_complete_and_builds_without_data(entry):
    assert entry.title and entry.citation and entry.licence
    assert {name for split in entry.splits.values() for name in split.files} <= set(load_catalogue().files)
    assert set(entry.scene_sources) <= set(extensions.component_names("scene_sources"))
    assert "ego" not in entry.contexts or entry.poses != "none"
    for context in entry.contexts or ["external"]:
        options = Evaluation(entry.name, context=context).options
        assert Evaluation(entry.name, **options).options == options


def test_every_file_can_be_downloaded_or_says_how_to_get_it():
    assert [
        name for name, file in load_catalogue().files.items() if not (file.origins or file.instructions)
    ] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("benchmarks: {mine: {splits: {test: {}}, contxts: [graph]}}", "benchmarks.mine.contxts"),
        ("benchmarks: {mine: {}}", "benchmarks.mine.splits"),
        ("files: {../outside.json: {}}", "inside the data folder"),
        ("files: {a.json: {origins: [{hub: lab/set}]}}", "hub and path"),
        ("benchmarks: [", "not valid YAML"),
        ("!!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_faulty_catalogue_is_refused_with_the_place(tmp_path, text, cause):
    (tmp_path / "fragment.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_catalogue(tmp_path / "fragment.yaml")


def test_a_task_name_is_explained():
    with pytest.raises(OptionError, match="benchmark sqa3d with the context blind"):
        Evaluation("sqa3d_blind")


def test_a_file_may_be_known_by_its_git_blob_id_alone(tmp_path):
    blob = "ce013625030ba8dba906f756967f9e9ca394464a"  # `echo hello | git hash-object --stdin`
    (path := tmp_path / "a.txt").write_bytes(b"hello\n")
    assert DataFile().mismatch(path, blob) is None
    path.write_bytes(b"hello")
    assert "expected ce013625030b" in DataFile().mismatch(path, blob)
