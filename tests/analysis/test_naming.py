import pytest

from spatial_evals import Evaluation, load_result
from spatial_evals.analysis.naming import input_name, named, short_names
from spatial_evals.analysis.result import Result
from support.proposals import write_own
from support.results import write_result
from support.tables import rooms_report, share


def names(*results, labels=None):
    return list(
        named([(file, rooms_report(share(50), count=8, **how)) for file, how in results], labels or {})
    )


@pytest.mark.slow
def test_a_name_is_the_model_and_the_input():
    assert names(
        ("a", {"context": "graph", "control": "scrambled", "viewer": "relative"}),
        ("b", {"context": "graph", "viewer": "pose"}),
        ("c", {"context": "external"}),
        ("runs/leo.v2.json", {"context": "external", "model": None}),
    ) == ["m, graph, scrambled, viewer=relative", "m, graph", "m", "leo.v2"]


def test_names_that_collide_say_what_differs():
    warm = {"generation": {"temperature": 0.7}}
    assert names(("a", {}), ("b", warm)) == ["m, blind", "m, blind (temperature=0.7)"]
    assert names(("a", {}), ("b", {"seed": 1})) == ["m, blind (seed 0)", "m, blind (seed 1)"]
    assert names(("a", {}), ("b", {})) == ["m, blind (a)", "m, blind (b)"]
    assert names(("a", {}), ("a", {})) == ["m, blind", "m, blind (2)"]
    assert names(("a", {}), ("b", {}), labels={"b": "Ours"}) == ["m, blind", "Ours"]


def test_files_of_one_name_keep_a_folder():
    found = short_names(["x/a/result.json", "x/b/result.json", "c.json", "c.eval"])
    assert list(found.values()) == ["a/result", "b/result", "c.json", "c.eval"]


def test_a_users_objects_are_part_of_the_name(tmp_path):
    own = write_own(tmp_path / "own.json", scene_ids=Evaluation("rooms").scenes.ids)
    for objects, whose in (("true", "user"), ("predicted", "predicted-user")):
        result = write_result(tmp_path / "result.json", bool, count=4, object_table=own, objects=objects)
        assert input_name(Result("a", load_result(result))) == f"graph, objects={whose}"
