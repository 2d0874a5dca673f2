import pytest

from spatial_evals import Evaluation, load_result, score
from spatial_evals.plugins.contexts import graph
from spatial_evals.tasks.generated.rooms import Rooms
from support.pages import data_of, page_of, text_of
from support.results import write_result
from support.scans import write_data_folder


def version(**options):
    return Evaluation("rooms", **options).signature_fields()["prompt"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "v2"),
        ({"context": "swapped"}, "v2"),
        ({"control": "mirrored"}, "v2"),
        ({"context": "bev", "graph": True}, "v2"),
        ({"context": "bev"}, "v1"),
        ({"context": "blind"}, "v1"),
    ],
)
def test_only_prompts_with_the_graph_have_its_version(options, expected):
    assert version(**options) == expected


@pytest.mark.slow
def test_the_graph_of_a_scan_has_the_later_colour_names(tmp_path):
    evaluation = Evaluation("sqa3d", data_dir=write_data_folder(tmp_path))
    assert evaluation.signature_fields()["prompt"] == "v3"


def test_a_benchmarks_own_version_rises_with_the_graphs(monkeypatch):
    monkeypatch.setattr(Rooms, "prompt_version", 2)
    assert (version(context="blind"), version()) == ("v2", "v3(benchmark=2)")


def test_a_plugins_first_version_cannot_pass_for_its_second_with_the_earlier_graph(monkeypatch):
    monkeypatch.setattr(Rooms, "__module__", "their_package")
    assert (version(context="blind"), version()) == ("v1", "v2(benchmark=1)")


@pytest.mark.slow
def test_an_earlier_version_survives_rescoring_and_is_shown_no_later_prompt(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(graph, "GRAPH_VERSION", 1)
        old = write_result(tmp_path / "old.json", bool, count=4)
    new = write_result(tmp_path / "new.json", bool, count=4)
    again = score("rooms", old, extract="none")
    assert (again.signature_fields["prompt"], again["accuracy"]) == ("v1", 75)

    pages = [page_of({"run": report}) for report in (load_result(old), again, load_result(new))]
    assert ["prompt:v1 where there is now prompt:v2" in text_of(page) for page in pages] == [
        True,
        True,
        False,
    ]
    assert [bool(data_of(page)["paragraphs"]) for page in pages] == [False, False, True]
