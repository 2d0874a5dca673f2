from support.grounding import video_rows, write_video_qa
from support.lines import write_lines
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


def test_a_run_that_saw_the_scene_is_no_blind_one(run, tmp_path):
    full = write_result(tmp_path / "full", lambda at: at < 2, 8)
    blind = write_result(tmp_path / "blind", lambda at: at < 1, 8, context="blind")
    for pair in ((blind, full), (full, blind)):
        assert run("debias", "--pair", *pair, "-o", tmp_path / "ids", "--json").json["kept"] == 7
    for flags in (("--pair", full, full), ("--text-only", full)):
        assert "was given the scene" in run("debias", *flags, "-o", tmp_path / "ids").stderr
    assert run("debias", "--pair", full, blind, "-o", full).status == 2


def test_a_headline_that_is_no_plain_mean_still_decides(run, tmp_path):
    data, rows = write_video_qa(tmp_path / "data", videos=False), video_rows("vsibench")
    answers = [
        {"id": row["id"], "prediction": row["ground_truth"] if row["id"] % 2 else "no"} for row in rows
    ]
    run(
        "score", "vsibench", write_lines(tmp_path / "p", answers), "--data-dir", data, "-o", tmp_path / "text"
    )
    found = run("debias", "--text-only", tmp_path / "text", "-o", tmp_path / "ids", "--json").json
    assert (found["metric"], found["ids"]) == ("overall_acc", [str(row["id"]) for row in rows[::2]])


def test_a_score_of_groups_cannot_decide(run, tmp_path):
    text = write_result(tmp_path / "text", lambda at: at < 4, 8, context="blind")
    outcome = run("debias", "--text-only", text, "--metric", "p4", "-o", tmp_path / "ids")
    assert outcome.status == 2 and "from: accuracy." in outcome.stderr


def test_a_threshold_that_is_not_finite_is_refused(run, tmp_path):
    text = write_result(tmp_path / "text", lambda at: at < 4, 8, context="blind")
    for threshold in ("nan", "inf"):
        outcome = run("debias", "--text-only", text, "--threshold", threshold, "-o", tmp_path / "ids")
        assert outcome.status == 2 and not (tmp_path / "ids").exists()
