import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageOps

import spatial_evals
from spatial_evals import Evaluation, SpatialEvalsError
from spatial_evals.extend.catalogues import load_catalogue
from support.frames import LAYOUTS, LOST, camera, film, numbered, write_folder, write_sens
from support.grounding import SCENES, frame_number, write_video, write_video_qa
from support.hosts import run_inspect, run_lm_eval
from support.scans import (
    ROOM,
    SCENE_IDS,
    table_entry,
    write_data_folder,
    write_scan,
    write_scanqa,
    write_table,
)

FIRST, SECOND = SCENE_IDS


@pytest.fixture
def data(tmp_path):
    return write_data_folder(tmp_path)


@pytest.fixture(scope="module")
def walk():
    return [film(camera(-0.5, 0.2, heading)) for heading in (0, 90, 180, 270)]


def scan(data, scene_id=FIRST):
    return data / "scannet/scans" / scene_id


def evaluation_of(data, benchmark="scanqa", **options):
    return Evaluation(benchmark, data_dir=data, context="frames", **{"frame_layout": "separate"} | options)


def ask(data, benchmark="scanqa", **options):
    """The first item's prompt and its pictures."""
    evaluation = evaluation_of(data, benchmark, **options)
    evaluation.check(evaluation.items[:1])
    prompt = evaluation.prompt(evaluation.items[0])
    return prompt.text, [Image.open(image.path()).convert("RGB") for image in prompt.images]


def numbers(data, **options):
    return list(map(frame_number, ask(data, **options)[1]))


def write_list(data, document):
    (data / "list.json").write_text(json.dumps(document))
    return data / "list.json"


def changed_pixels(one, other):
    return np.asarray(ImageChops.difference(one, other)).any(axis=2)


def test_every_scannet_benchmark_has_frames():
    entries = load_catalogue().benchmarks.values()
    asked = [entry for entry in entries if "scannet" in entry.scene_sources and "bev" in entry.contexts]
    # No photograph shows a twin.
    assert len(asked) >= 10 and [entry.name for entry in asked if "frames" not in entry.contexts] == ["twins"]


@pytest.mark.parametrize("form", ["sens", "video", *LAYOUTS])
def test_every_form_gives_the_same_frames_and_needs_no_objects(form, tmp_path):
    write_scanqa(tmp_path)
    if form == "video":
        write_video(tmp_path / f"scannet/videos/{FIRST}.mp4", 12)
    elif form == "sens":
        write_sens(scan(tmp_path), numbered(12))
    else:
        write_folder(tmp_path / "scannet/posed_images" / FIRST, numbered(12), form)
    text, pictures = ask(tmp_path, frames=4, frame_size=32)
    assert list(map(frame_number, pictures)) == [0, 3, 7, 11]  # of 0, 3.67, 7.33 and 11
    assert pictures[0].size == (32, 24)
    assert "The images are 4 frames, in order, of a video" in text


def test_the_grid_runs_row_by_row(data):
    write_sens(scan(data), numbered(21))
    text, (grid,) = ask(data, frames=5, frame_size=32, frame_layout="tiled")
    cells = [grid.crop((x, y, x + 32, y + 24)) for y in (0, 24) for x in (0, 32, 64)]
    assert list(map(frame_number, cells[:5])) == [0, 5, 10, 15, 20]
    assert "a grid of 5 frames" in text and "3 frames to a row" in text


def test_a_short_scan_is_not_padded_with_repeats(data, caplog):
    write_sens(scan(data), numbered(3))
    text, pictures = ask(data)
    assert len(pictures) == 3 and "3 frames" in text and "under 16 frames" in caplog.text


def test_the_signature_follows_the_photographs_and_not_their_place(data):
    write_sens(scan(data), numbered(5))
    write_sens(data / "elsewhere" / FIRST, numbered(5))
    fields = evaluation_of(data).signature_fields()
    assert fields["context"] == "frames(frame_layout=separate,frames=16)" and "objects" not in fields
    assert fields == evaluation_of(data, frames_dir=data / "elsewhere").signature_fields()
    assert numbers(data, frames=2) == [0, 4]
    write_sens(scan(data), numbered(7))
    assert numbers(data, frames=2) == [0, 6]
    assert evaluation_of(data).signature_fields()["photos"] != fields["photos"]


@pytest.mark.slow
@pytest.mark.parametrize("test", ["depth", "mesh", "boxes"])
def test_tags_are_drawn_on_the_objects(test, data, walk):
    write_folder(scan(data), walk, "sensreader" if test == "depth" else "mmdetection3d")
    if test == "mesh":
        write_scan(data)
    (text, marked), (_, plain) = ask(data, marks=True), ask(data)
    tags = changed_pixels(marked[2], plain[2])  # facing the cabinet, which alone is in view
    assert tags.any() and (np.asarray(walk[2].color)[tags] == ROOM[12][3]).all()
    assert "white tags give the ids" in text
    assert evaluation_of(data, marks=True).signature_fields()["marks"] == f"v1-{test}"


def test_a_nearby_frame_stands_in_where_tracking_was_lost(data):
    shots = numbered(11)
    for number in (0, 1, 5, 6):
        shots[number].pose = LOST
    write_sens(scan(data), shots)
    assert numbers(data, frames=3) == [0, 5, 10]
    assert numbers(data, frames=3, marks=True) == [2, 4, 10]
    assert "There are no tags in frames 1, 2, 6, 7." in ask(data, frames=11, marks=True)[0]


def test_marks_are_refused_where_they_could_be_wrong(data, walk):
    write_video(data / f"scannet/{FIRST}.mp4", 3)
    with pytest.raises(SpatialEvalsError, match="marks needs each frame's camera"):
        ask(data, marks=True)
    write_sens(scan(data), walk)
    write_table(data, entries={FIRST: {"objects": table_entry()["objects"]}})
    with pytest.raises(SpatialEvalsError, match="axis_alignment"):
        ask(data, marks=True)
    write_table(data, entries={FIRST: table_entry([(a, np.add(b, 9.0), c, d) for a, b, c, d in ROOM])})
    with pytest.raises(SpatialEvalsError, match="outside the scene's objects"):
        ask(data, marks=True)


def test_the_top_view_is_the_context_bevs(data, walk):
    write_sens(scan(data), walk)
    text, pictures = ask(data, "sqa3d", bev=True, marks=True, size=128)
    bev = Evaluation("sqa3d", data_dir=data, context="bev", marks=True, size=128)
    assert len(pictures) == 5
    assert pictures[0].tobytes() == Image.open(bev.prompt(bev.items[0]).images[0].path()).tobytes()
    for words in ("first image shows the room from directly above", "red dot", "other images are 4 frames"):
        assert words in text


def test_video_3d_llms_picks_are_the_first_ones_in_order_of_time(data):
    files = [f"data/scannet/posed_images/{FIRST}/{number:05}.jpg" for number in (20, 0, 30, 10)]
    picks = write_list(data, [{"video_id": f"scannet/{FIRST}", "frame_files": files}])
    sens = write_sens(scan(data), numbered(31))
    assert numbers(data, frame_list=picks, frames=3) == [0, 20, 30]
    sens.unlink()
    write_folder(data / "scannet/posed_images" / FIRST, numbered(31), "embodiedscan", every=10)
    assert numbers(data, frame_list=picks, marks=True) == [0, 10, 20, 30]


def test_a_plain_list_is_sent_whole_and_called_no_more_than_pictures(data):
    shots = numbered(20)
    for number, shot in enumerate(shots):
        shot.color.save(data / f"view{number}.png")
    listed = write_list(data, {FIRST: [f"view{number}.png" for number in reversed(range(20))]})
    text, pictures = ask(data, frame_list=listed)
    assert list(map(frame_number, pictures)) == list(reversed(range(20)))
    assert "The images are 20 pictures of the room." in text
    write_sens(scan(data), shots)
    for written in ([3, 17], ["3", "000017"], [3.0, "17.0"]):
        assert numbers(data, frame_list=write_list(data, {FIRST: written})) == [3, 17]


def test_gpt4scenes_marked_pictures_are_privileged(data):
    names = [f"images_3D/{FIRST}_3D_with_text.jpg"]
    names += [f"images_2D/val/2D_image_mark_val_64imgs/{FIRST}/{number}.jpg" for number in (0, 2)]
    for name, shot in zip(names, numbered(3), strict=True):
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        shot.color.save(data / name)
    listed = write_list(data, {FIRST: [f"./evaluate/{name}" for name in names]})
    text, pictures = ask(data, frame_list=listed)
    assert list(map(frame_number, pictures)) == [0, 1, 2]
    assert "from directly above" in text and "Numbers mark some of the objects" in text
    assert "privileged=yes" in evaluation_of(data, frame_list=listed).signature
    with pytest.raises(SpatialEvalsError, match="its own object numbers"):
        ask(data, frame_list=listed, marks=True)


@pytest.mark.parametrize(
    "document", [3, [3], *({FIRST: given} for given in ([], "a.jpg", [1, "a"], [-1], [0.5], [True]))]
)
def test_a_bad_list_is_named(document, data):
    write_sens(scan(data), numbered(2))
    with pytest.raises(SpatialEvalsError, match=r"list\.json"):
        ask(data, frame_list=write_list(data, document))


def test_swapped_sends_another_rooms_photographs(data):
    write_sens(scan(data), numbered(2))
    write_sens(scan(data, SECOND), numbered(9))
    assert numbers(data, frames=2, control="swapped") == [0, 8]


def test_mirrored_flips_the_photographs_and_moves_the_tags_with_them(data, walk):
    path = data / "scanqa/ScanQA_v1.0_val.json"
    asked = {"question": "On which side of the chair is the lamp?", "answers": ["left"]}
    path.write_text(json.dumps([row | asked for row in json.loads(path.read_text())]))
    write_sens(scan(data), [film(camera(-0.5, 0.2, 160))])
    (plain,), (flipped,) = ask(data)[1], ask(data, control="mirrored")[1]
    assert flipped.tobytes() == ImageOps.mirror(plain).tobytes()
    tags = changed_pixels(ask(data, control="mirrored", marks=True)[1][0], flipped)
    assert tags.any() and np.abs(np.asarray(flipped, int)[tags] - ROOM[12][3]).mean() < 5


@pytest.mark.parametrize("control", ["scrambled", "turned"])
def test_photographs_cannot_show_a_changed_room(control, data):
    with pytest.raises(SpatialEvalsError, match="photographs"):
        evaluation_of(data, control=control)


@pytest.mark.slow
def test_every_front_end_sends_the_same_pictures(data, walk, chat_server, run):
    write_sens(scan(data), walk)
    write_folder(scan(data, SECOND), walk[::-1])
    options = {"context": "frames", "frames": 2, "frame_layout": "separate", "marks": True, "data_dir": data}
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert run("export", "scanqa", "-o", data / "out.jsonl", *flags).status == 0
    rows = map(json.loads, (data / "out.jsonl").read_text().splitlines())
    exported = sorted(
        (row["prompt"], [Image.open(data / path).tobytes() for path in row["images"]]) for row in rows
    )
    assert len({tuple(pictures) for _, pictures in exported}) == 2

    sent = []

    def model(request):
        sent.append((request.prompt.text, [Image.open(a.path()).tobytes() for a in request.prompt.images]))
        return "lamp"

    signatures = {spatial_evals.evaluate("scanqa", model, **options).signature}
    assert sorted(sent) == exported
    for host in (partial(run_lm_eval, model_args={"max_images": 2}), run_inspect):
        chat_server.requests.clear()
        signatures.add(host("scanqa", chat_server, **options | {"data_dir": str(data)}).signature)
        assert sorted((r.text, [i.tobytes() for i in r.images]) for r in chat_server.requests) == exported
    assert len(signatures) == 1


def test_check_lists_every_missing_scene_and_file(tmp_path, run):
    scene_ids = [f"scene90{number:02}_00" for number in range(30)]
    write_data_folder(tmp_path, scene_ids)
    whole, cut, unposed, damaged, *absent = scene_ids
    write_sens(scan(tmp_path, whole), numbered(2))
    sens = write_sens(scan(tmp_path, cut), numbered(2))
    sens.write_bytes(sens.read_bytes()[:-50])
    poses = sorted((write_folder(scan(tmp_path, unposed), numbered(5)) / "pose").iterdir())
    for pose in poses:
        pose.unlink()
    (write_folder(scan(tmp_path, damaged), numbered(2)) / "color/1.jpg").write_text("<html>")
    arguments = ["check", "scanqa", "--data-dir", tmp_path, "--context", "frames", "--marks"]

    outcome = run(*arguments, "--json")
    found = json.loads(outcome.stdout)
    assert outcome.status == 2 and found["missing_scenes"] == scene_ids[1:]
    wanted = [*poses, *(scan(tmp_path, scene_id) / f"{scene_id}.sens" for scene_id in absent)]
    assert list(map(Path, found["missing_files"])) == wanted
    assert "truncated" in found["scene_problems"][cut][0] and "1.jpg" in found["scene_problems"][damaged][0]
    assert all(scene_id in run(*arguments).stderr for scene_id in (cut, absent[-1]))


def test_check_lists_what_other_contexts_lack_too(tmp_path, run):
    def lacking(*arguments):
        found = json.loads(run("check", *arguments, "--data-dir", tmp_path, "--json").stdout)
        return found["missing_scenes"], list(map(Path, found["missing_files"]))

    write_scanqa(tmp_path)
    (info := write_scan(tmp_path) / f"{FIRST}.txt").unlink()
    assert lacking("scanqa") == ([FIRST, SECOND], [info])
    write_video_qa(tmp_path, videos=False)
    assert lacking("vsibench")[1] == [tmp_path / f"vsibench/scannet/{name}.mp4" for name in SCENES[:2]]


def test_a_benchmark_with_its_own_videos_has_no_options_for_scans():
    with pytest.raises(SpatialEvalsError, match="no option 'marks'"):
        Evaluation("revsi", marks=True)


def test_a_video_that_ends_early_is_refused(data):
    video = write_video(data / f"scannet/videos/{FIRST}.mkv", 31)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 4])
    with pytest.raises(SpatialEvalsError, match="cut short"):
        ask(data)


@pytest.mark.parametrize(
    ("picture", "named", "advice"),
    [
        (f"val/{FIRST}/color/0.jpg", "", "val: name that with frames_dir"),
        (f"{FIRST}/rgb/frame_0.jpg", "", "frame_0.jpg can be listed in a frame_list"),
        (f"{FIRST}/color/0.jpg", FIRST, "name the folder that holds it"),
    ],
)
def test_photographs_that_lie_otherwise_are_pointed_out(data, picture, named, advice):
    (data / "mine" / picture).parent.mkdir(parents=True)
    (data / "mine" / picture).touch()
    with pytest.raises(SpatialEvalsError, match=advice):
        ask(data, frames_dir=data / "mine" / named)
