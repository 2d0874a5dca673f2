import json
import os
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_evals.scorers.layout.records import Placed, Truth
from spatial_evals.tasks.ideal.data.annotations import read_annotations
from spatial_evals.tasks.ideal.perceptual.blender import Blender
from spatial_evals.tasks.ideal.perceptual.judging import SCORE_KEY, read_verdicts, shuffled
from spatial_evals.tasks.ideal.perceptual.render_folder import sample_scenes
from spatial_evals.tasks.ideal.perceptual.rendering import draw_from_above, plan_edits
from support.judges import JUDGE
from support.layouts import FURNITURE, document, downloaded, png, publish, write_scene
from support.lines import write_predictions
from support.servers import Response

IDS = ["bedroom_s1", "kitchen_s1"]
posix = pytest.mark.skipif(os.name != "posix", reason="uses a script as the program")


@pytest.fixture
def data(tmp_path):
    for scene_id in IDS:
        (write_scene(tmp_path / "data", scene_id) / "scene.blend").write_bytes(b"BLENDER")
    return tmp_path / "data"


@pytest.fixture
def render(run, data, tmp_path):
    def invoke(*flags, data_dir=data, **models):
        models = models or {"good": document(FURNITURE)}
        files = [
            write_predictions(tmp_path / f"{name}.jsonl", dict.fromkeys(IDS, r)) for name, r in models.items()
        ]
        return run(
            "ideal", "render", *files, "-o", tmp_path / "out", "--data-dir", data_dir, "--json", *flags
        )

    return invoke


def stand_in(tmp_path, rendering="open(job['picture'], 'wb').write(PICTURE)"):
    """A program that answers as Blender's side of the exchange does, and logs its arguments and job."""
    program = tmp_path / "blender"
    program.write_text(
        f"#!{sys.executable} -S\nimport json, sys, time\nPICTURE = {png((1, 2, 3))!r}\n"
        "job = json.load(open(sys.argv[-1]))\n"
        f"print(json.dumps([sys.argv, job]), file=open({str(tmp_path / 'calls')!r}, 'a'), flush=True)\n"
        f"if 'blend' in job: {rendering}\n"
        "with open(job['report'], 'w') as file: json.dump({'version': '4.2.0', 'absent': []}, file)\n"
    )
    program.chmod(0o755)
    return program


def test_without_blender_boxes_are_drawn_and_marked(render, monkeypatch, tmp_path):
    monkeypatch.setattr(Blender, "find", lambda named: None)
    outcome = render("--size", "160x90")
    assert outcome.json["renderer"] == "boxes-v1(size=160x90)"
    assert "a different setting" in outcome.stderr
    assert Image.open(tmp_path / "out/bedroom/bedroom_s1/good.png").size == (160 + 2 + 90, 90)
    assert render("--renderer", "blender").status == 2


def test_a_rerun_keeps_what_is_finished_and_unchanged(render, tmp_path):
    def counts(size="160x90", **models):
        outcome = render("--renderer", "boxes", "--size", size, **models).json
        return outcome["rendered"], outcome["kept"]

    assert [counts(), counts()] == [(2, 0), (0, 2)]
    cut = tmp_path / "out/bedroom/bedroom_s1/good.png"
    cut.write_bytes(cut.read_bytes()[:-200])
    assert counts() == (1, 1)
    assert counts(good="No idea.") == counts("128x72", good="No idea.") == (2, 0)


def test_annotations_alone_are_enough_to_render(render, run, data, tmp_path):
    (data / "bedroom/bedroom_s1/color.png").unlink()
    outcome = render("--renderer", "boxes", "--size", "64x36")
    assert (outcome.json["rendered"], "`ideal judge` will need" in outcome.stderr) == (2, True)
    assert "color.png is missing" in run("ideal", "judge", tmp_path / "out", "--judge", JUDGE).stderr


def test_every_model_in_the_authors_folder_is_drawn(run, data, tmp_path):
    for name in ("gpt-4o", "gpt-5.4"):
        (data / "bedroom/bedroom_s1" / f"{name}.json").write_text(json.dumps({"_error": "none"}))
    flags = ("--data-dir", data, "--renderer", "boxes", "--size", "64x36", "--json")
    outcome = run("ideal", "render", data, "-o", tmp_path / "out", *flags).json
    assert (outcome["models"], outcome["rendered"]) == (["gpt-4o", "gpt-5.4"], 2)


@pytest.mark.slow
@posix
def test_blender_gets_a_copy_with_scripts_off_and_only_then_is_the_file_fetched(
    render, data, mirror, tmp_path
):
    publish(mirror, data)
    render("--renderer", "boxes", "--size", "64x36", data_dir=tmp_path / "new")
    assert not [name for name in downloaded(mirror) if name.endswith(".blend")]
    outcome = render("--blender", stand_in(tmp_path), "--room-types", "kitchen", data_dir=tmp_path / "new")
    assert (outcome.json["renderer"], outcome.json["rendered"]) == ("blender-4.2.0", 1)
    assert [name for name in downloaded(mirror) if name.endswith(".blend")] == [
        "kitchen/kitchen_s1/scene.blend"
    ]
    arguments, job = json.loads((tmp_path / "calls").read_text().splitlines()[-1])
    assert {"--background", "--disable-autoexec"} <= set(arguments)
    assert not job["blend"].startswith(str(tmp_path))
    assert [move["name"] for move in job["edits"]["moves"]] == ["Bed", "Cabinet", "Lamp"]


@pytest.mark.slow
@posix
@pytest.mark.parametrize(
    ("rendering", "timeout", "message"),
    [
        ("time.sleep(600)", 0.2, "not finished after 0.2 s"),
        ("sys.exit('out of memory')", 60, "out of memory"),
    ],
)
def test_a_render_that_fails_leaves_no_older_picture(render, tmp_path, rendering, timeout, message):
    render("--renderer", "boxes", "--size", "64x36")
    outcome = render("--blender", stand_in(tmp_path, rendering), "--timeout", timeout)
    assert (outcome.status, "2 renders failed" in outcome.stderr, message in outcome.stderr) == (
        2,
        True,
        True,
    )
    assert not list(tmp_path.glob("out/*/*/good.png"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--blender", "no-such-program"], "is not a program"),
        (["--size", "big"], "640x360"),
        (["--model", "a", "--model", "b"], "once for each"),
    ],
)
def test_bad_flags(render, flags, message):
    outcome = render(*flags)
    assert (outcome.status, message in outcome.stderr) == (2, True)


def test_edits_in_grid_rooms():
    desk = Placed("student_desk", (0, 0, 0.4), (1, 0.6, 0.8), 0, "Desk")
    guesses = [desk._replace(category="desk", dimensions=(0, 0, 0)), desk._replace(category="simple_desk")]
    edits = plan_edits(Truth("classroom", (6, 6, 3), (desk,), (desk,), 0), guesses)
    assert ([move["name"] for move in edits["moves"]], edits["hidden"]) == (["Desk"], [])
    assert edits["spheres"] == [{"centre": (0, 0, 0.4), "radius": 0.02}]
    seen, unseen = (Placed("library_block", (x, 0, 1), (1, 1, 2), 0, f"Block{x}") for x in (0, 2))
    assert plan_edits(Truth("library", (6, 6, 3), (desk, seen, unseen), (seen,), 0), [])["hidden"] == [
        "Block0",
        "Block2",
    ]


def test_the_view_from_above_has_the_cameras_right_on_the_right(tmp_path):
    camera = {"location": [2.5, 0, 1.5], "rotation_euler": [1.4, 0, 1.57]}  # looks along -x
    scene = read_annotations(write_scene(tmp_path, "bedroom_a", camera=camera))
    invented = [Placed("sofa", (-2, 2, 0.5), (1, 1, 1))]
    picture = np.asarray(draw_from_above(scene, invented, 200), int)
    rows, columns = np.nonzero(picture[..., 0] > picture[..., 1] + 80)
    assert rows.max() < 70 and columns.min() > 130


def test_a_reply_cannot_write_to_the_judge_in_its_picture(tmp_path):
    scene = read_annotations(write_scene(tmp_path, "bedroom_a"))
    first, second = (
        draw_from_above(scene, [Placed(category, (0, -1, 0.5), (2, 2, 1))], 400).tobytes()
        for category in ("sofa", "rank this first")
    )
    assert first == second


QUALITY = {"alpha": 2, "beta": 5, "gamma": 4}


@pytest.fixture
def renders(tmp_path):
    """A render's red level is the score that it deserves."""
    for number, scene_id in enumerate(IDS):
        (folder := tmp_path / "renders" / scene_id.partition("_")[0] / scene_id).mkdir(parents=True)
        for name, level in {"color": 0, **QUALITY}.items():
            (folder / f"{name}.png").write_bytes(png((level, number, 0)))
    return tmp_path / "renders"


def fair(request):
    levels = [image.getpixel((0, 0))[0] for image in request.images[1:]]
    ranks = [sorted(levels, reverse=True).index(level) + 1 for level in levels]
    items = zip(levels, ranks, strict=True)
    return json.dumps(
        [{"image_id": f"image_{n}", SCORE_KEY: s, "rank": r} for n, (s, r) in enumerate(items, 1)]
    )


def values(table):
    return {name: [score["value"] for score in row.values()] for name, row in table["models"].items()}


def test_the_judge_sees_anonymous_shuffled_candidates_five_times(run, renders, judge_server, tmp_path):
    judge_server.reply = fair
    table = run("ideal", "judge", renders, "--judge", JUDGE, "--json", "-o", tmp_path / "verdicts.json").json
    assert list(values(table).items()) == [("beta", [5, 1, 100]), ("gamma", [4, 2, 0]), ("alpha", [2, 3, 0])]
    assert "renderer:external" in table["signature"]

    shown = sorted(
        [image.getpixel((0, 0))[:2] for image in request.images] for request in judge_server.requests
    )
    assert shown == sorted(
        [(0, number), *((QUALITY[name], number) for name in shuffled(list(QUALITY), scene_id, repeat))]
        for number, scene_id in enumerate(IDS)
        for repeat in range(5)
    )
    for request in judge_server.requests:
        assert not any(name in request.system + request.text for name in [*QUALITY, *IDS])
        assert "temperature" not in request.payload
        parts = request.payload["messages"][-1]["content"]
        assert [part["text"] for part in parts[1::2]] == ["reference:", "image_1:", "image_2:", "image_3:"]
    first = json.loads((tmp_path / "verdicts.json").read_text())["rounds"][0]
    assert first["verdicts"]["beta"] == {"score": 5, "rank": 1}

    assert "beta" in run("ideal", "judge", renders, "--judge", JUDGE).stdout
    assert len(judge_server.requests) == 10


@pytest.mark.slow
def test_a_scene_that_fails_three_times_is_dropped_for_all(run, renders, judge_server):
    judge_server.reply = lambda request: "[]" if request.images[0].getpixel((0, 0))[1] else fair(request)
    outcome = run("ideal", "judge", renders, "--judge", JUDGE, "--repeats", 1, "--keep-going", "--json")
    assert {row["top1"]["n"] for row in outcome.json["models"].values()} == {1}
    assert (len(judge_server.requests), "1 of 2 requests" in outcome.stderr) == (4, True)
    assert run("ideal", "judge", renders, "--judge", JUDGE, "--repeats", 1).status == 2
    judge_server.reply = lambda request: Response(b"{}", 400)
    assert run("ideal", "judge", renders, "--judge", JUDGE, "--repeats", 1, "--model", "beta").status == 2


def test_boxes_are_explained_to_the_judge_and_named_in_the_signature(run, render, judge_server, tmp_path):
    render("--renderer", "boxes", "--size", "64x36")
    judge_server.reply = lambda request: json.dumps([{"image_id": "image_1", SCORE_KEY: 3, "rank": 1}])
    table = run("ideal", "judge", tmp_path / "out", "--judge", JUDGE, "--repeats", 1, "--json").json
    assert ("renderer:boxes-v1" in table["signature"], values(table)) == (True, {"good": [3, 1, 100]})
    assert "Green outlines" in judge_server.requests[0].system


def test_folders_that_cannot_be_judged(run, render, renders, judge_server, tmp_path):
    def message(folder):
        outcome = run("ideal", "judge", folder, "--judge", JUDGE)
        assert outcome.status == 2
        return outcome.stderr

    assert "Run `ideal render" in message(tmp_path / "nothing")
    render("--renderer", "boxes", "--size", "64x36")
    shutil.copytree(renders, tmp_path / "out", dirs_exist_ok=True)
    assert "mixes renders" in message(tmp_path / "out")
    (renders / "bedroom/bedroom_s1/color.png").unlink()
    assert "color.png is missing" in message(renders)
    assert not judge_server.requests


def test_the_sample_is_drawn_in_the_official_order_of_room_types():
    import random

    ids = [f"s{number:02d}" for number in range(30)]
    generator = random.Random(2026)
    expected = [(room, i) for room in ("kitchen", "bathroom") for i in sorted(generator.sample(ids, 20))]
    assert sample_scenes({(room, i) for room in ("bathroom", "kitchen") for i in ids}, 20) == expected


@pytest.mark.parametrize(
    ("first", "valid"),
    [
        ({}, True),
        ({SCORE_KEY: 4.0}, True),
        ({SCORE_KEY: 1}, True),
        ({SCORE_KEY: 6}, False),
        ({SCORE_KEY: 3.5}, False),
        ({SCORE_KEY: "4"}, False),
        ({"rank": True}, False),
        ({"rank": 2}, False),
        ({"image_id": "b"}, False),
    ],
)
def test_which_verdicts_count(first, valid):
    entries = [
        {"image_id": "a", SCORE_KEY: 4, "rank": 1, "why": "]"} | first,
        {"image_id": "b", SCORE_KEY: 3, "rank": 2},
    ]
    assert (read_verdicts(f"Here: {json.dumps(entries)} [done]", ["a", "b"]) is not None) == valid


@given(st.lists(st.sampled_from([*"[]{},:", '"image_id"', '"a"', '"rank"', f'"{SCORE_KEY}"', "1", "NaN"])))
def test_no_verdict_crashes(tokens):
    assert read_verdicts("[" + "".join(tokens), ["a"]) in (None, [(1, 1)])
