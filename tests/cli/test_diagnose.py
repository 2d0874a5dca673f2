"""`diagnose`."""

import json

import pytest

from support.results import rooms_items, write_result

pytestmark = pytest.mark.slow


def test_a_real_models_coin_flip_and_zero_counts_are_among_its_first_findings(run, reference_data, tmp_path):
    result, data = tmp_path / "result.json", ["--data-dir", reference_data]
    run("score", "sqa3d", reference_data / "predictions/llava3d_7b_sqa3d_test.jsonl", "-o", result, *data)
    found = run("diagnose", result, "--json", *data).json
    first = " ".join(found["findings"][:3])
    assert "coin flip: it is right 178 times and says the opposite 177 times" in first
    assert "count is zero, it gets 0 of 20" in first
    assert [found["directions"][side]["left"] for side in ("left", "right")] == [98, 79]
    assert found["counts"]["0"] == {"1": 17, "2": 3}
    assert sum(skill["n"] for skill in found["skills"].values()) == 3519
    without = run("diagnose", result, "--data-dir", tmp_path)
    assert without.status == 2 and "without the questions and references" in without.stderr


def test_a_findings_items_are_listed(run, tmp_path):
    is_count = [item.tags["type"] == "count" for item in rooms_items()]
    result = write_result(tmp_path / "a.json", lambda at: not is_count[at], count=600)
    assert "1. Where the skill is count, it gets 0 of 84 right" in run("diagnose", result).stdout
    items = run("diagnose", result, "--items", 1, "--json").json["items"]
    assert len(items) == 84 and all(item["question"].startswith("How many") for item in items)
    assert items[0]["id"] in run("diagnose", result, "--items", 1).stdout
    assert run("diagnose", result, "--items", 2).status == 2


def test_results_with_other_right_answers_are_not_set_against_each_other(run, tmp_path):
    one = write_result(tmp_path / "a.json", lambda at: True, context="graph")
    worse = write_result(tmp_path / "b.json", lambda at: at % 2, context="graph")
    mirrored = write_result(tmp_path / "c.json", lambda at: at % 2, context="graph", control="mirrored")
    assert run("diagnose", one, worse, "--json").json["differences"]["items"]["all"]["value"] == 50
    found = run("diagnose", one, mirrored, "--intersect", "--json").json
    assert found["findings"] == [] and "They differ in control" in found["notes"][0]
    assert run("diagnose", one, worse, mirrored).status == 2


def test_the_rows_of_a_wide_table_of_counts_add_up(run, tmp_path):
    result = tmp_path / "result.json"
    replies = {item.id: str(at % 40) for at, item in enumerate(rooms_items())}
    (tmp_path / "replies.json").write_text(json.dumps(replies))
    run("score", "rooms", tmp_path / "replies.json", "-o", result)
    table = run("diagnose", result).stdout.partition("count \\ answer")[2].partition("\n\n")[0]
    rows = [[*map(int, line.split()[1:])] for line in table.splitlines()[2:]]
    assert rows and all(sum(row[:-1]) == row[-1] for row in rows)
