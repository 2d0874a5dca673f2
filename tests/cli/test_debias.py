from support.results import rooms_items, write_result


def test_it_keeps_what_needs_the_scene_and_subset_takes_the_file(run, tmp_path):
    rules = {"full1": {0, 1, 2}, "blind1": {1, 3}, "full2": {3, 4}, "blind2": {0, 4}, "text": {4, 5}}
    paths = {
        name: write_result(
            tmp_path / name, right.__contains__, 8, context="graph" if "full" in name else "blind"
        )
        for name, right in rules.items()
    }
    pairs = ["--pair", paths["full1"], paths["blind1"], "--pair", paths["full2"], paths["blind2"]]
    found = run("debias", *pairs, "--text-only", paths["text"], "-o", tmp_path / "ids.txt", "--json").json
    kept = [rooms_items()[at].id for at in (0, 2, 3, 6, 7)]
    assert (tmp_path / "ids.txt").read_text().split() == kept
    assert (found["removed_by_pairs"], found["removed_by_text_only"]) == (2, 1)
    scored = run("score", "rooms", paths["full1"], "--subset", tmp_path / "ids.txt", "--json").json
    assert scored["metrics"]["accuracy"]["value"] == 40
    assert "|subset:5-" in scored["signature"]


def test_a_pair_in_the_wrong_order_draws_a_warning(run, tmp_path):
    full = write_result(tmp_path / "full", lambda at: at < 2, 8)
    blind = write_result(tmp_path / "blind", lambda at: at < 1, 8, context="blind")
    assert "Check the order" in run("debias", "--pair", blind, full, "-o", tmp_path / "ids").stderr
    assert run("debias", "--pair", full, blind, "-o", full).status == 2
