from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from spatial_evals.errors import InputError, MissingDataError, OptionError
from spatial_evals.evaluation import Evaluation
from spatial_evals.plugins.contexts.rendered import BirdsEye
from spatial_evals.records import Hints, Pose
from spatial_evals.scene.render.overlay import ARROW_RED
from support import scans
from support.hosts import run_inspect, run_lm_eval
from support.pictures import BLUE, GREEN, RED, pixels, where

COUCH, PLANT = (40, 90, 210), (45, 155, 60)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "cache"))
    return scans.write_data_folder(tmp_path / "data")


@pytest.fixture
def evaluation(data):
    return lambda name, context, **options: Evaluation(
        name, context=context, data_dir=data, **{"size": 128} | options
    )


def prompts(evaluation):
    evaluation.check()
    return [evaluation.prompt(item) for item in evaluation.items]


def test_pictures_are_lazy_shared_and_drawn_by_prepare(evaluation, tmp_path):
    scanqa = evaluation("scanqa", "multiview")
    assert len({prompt.images for prompt in prompts(scanqa)}) == 2
    assert not list(tmp_path.rglob("*.png"))
    scanqa.prepare(scanqa.items)
    assert [Image.open(path).size for path in tmp_path.rglob("*.png")] == [(128, 128)] * 2


def test_an_arrow_is_all_that_a_question_adds_to_its_scenes_picture(evaluation):
    plain, marked = (prompts(evaluation("sqa3d", "bev", size=256, arrow=arrow))[0] for arrow in (False, True))
    assert "arrow" in marked.text and "arrow" not in plain.text
    assert 0 < (pixels(plain.images[0]) != pixels(marked.images[0])).any(axis=2).mean() < 0.02


@pytest.mark.parametrize("mesh", [False, True])
def test_ego_follows_the_stored_pose(evaluation, data, mesh):
    if mesh:
        scans.write_scan(data)
    facing = [prompt.images[0] for prompt in prompts(evaluation("sqa3d", "ego", labels=False))[:4]]
    assert where(facing[1], COUCH) and not where(facing[3], COUCH)
    assert where(facing[3], PLANT)[0] > 64  # facing -y from x = 0.2, the plant at x = 0 is to the right


def test_without_trusted_poses_there_is_no_arrow_and_no_ego(evaluation, data):
    scans.write_real3dqa(data, pose_error=None)
    assert "arrow" not in prompts(evaluation("real3dqa_rotation", "bev"))[0].text
    assert "arrow=no" in evaluation("real3dqa_rotation", "bev").signature
    with pytest.raises(MissingDataError, match="needs the viewer's pose"):
        evaluation("real3dqa_rotation", "ego").check()


def test_the_signature_says_what_was_drawn(evaluation, data):
    assert "|drawn:boxes|" in evaluation("scanqa", "bev").signature
    scans.write_scan(data)
    assert "|drawn:boxes+mesh|" in evaluation("scanqa", "bev").signature
    assert "|drawn:boxes|" in evaluation("scanqa", "bev", geometry="boxes").signature
    assert "his(privileged=yes,size=128)" in evaluation("scanqa", "his").signature


@pytest.mark.parametrize("context", ["bev", "multiview", "his"])
def test_the_signature_needs_no_scenes_but_a_run_does(tmp_path, context):
    scans.write_scanqa(tmp_path)
    scanqa = Evaluation("scanqa", context=context, data_dir=tmp_path)
    assert "|drawn:unknown|" in scanqa.signature
    with pytest.raises(MissingDataError, match="No source has"):
        scanqa.check()


def test_the_tiles_are_the_separate_views_in_order(evaluation):
    (tiled,) = prompts(evaluation("scanqa", "multiview"))[0].images
    apart = prompts(evaluation("scanqa", "multiview", separate=True, size=64))[0].images
    for index, image in enumerate(apart):
        top, left = 64 * (index // 2), 64 * (index % 2)
        assert (pixels(tiled)[top + 1 : top + 63, left + 1 : left + 63] == pixels(image)[1:63, 1:63]).all()
    assert len(set(apart)) == 4


@pytest.mark.parametrize("options", [{"view": "01"}, {"view": 1}, {"views": [1]}])
def test_one_side_however_the_host_spells_it(evaluation, data, options):
    one = evaluation("scanqa", "multiview", **options)
    assert "multiview(size=128,views=01)" in one.signature
    assert prompts(one)[0].images == prompts(evaluation("scanqa", "multiview", separate=True))[0].images[1:2]
    assert Evaluation("scanqa", **one.options).signature == one.signature


def test_options_survive_a_log(evaluation):
    first = evaluation("sqa3d", "multiview", views="bird,00", graph=True, relations="none", marks=True)
    assert prompts(Evaluation("sqa3d", **first.options)) == prompts(first)


@pytest.mark.parametrize(
    "options", [{"view": "02"}, {"size": 10**5}, {"view": 0, "views": 1}, {"pictures": "x", "marks": True}]
)
def test_bad_options(evaluation, options):
    with pytest.raises(OptionError):
        evaluation("scanqa", "multiview", **options)


def test_graph_text_goes_beside_the_image(evaluation, data):
    graph = Evaluation("sqa3d", context="graph", data_dir=data)
    assert graph.presentation(graph.items[0]).text in prompts(evaluation("sqa3d", "bev", graph=True))[0].text


def test_a_catalogue_entry_sets_defaults_and_the_user_overrides_them(evaluation):
    plain = evaluation("scanqa", "bev")
    entry = plain.entry.model_copy(update={"settings": {"marks": True, "for_the_loader": 1}})
    for given, marks in (({}, True), ({"marks": False}, False)):
        context = BirdsEye(entry, plain.settings, BirdsEye.options_model(**given), plain.scenes)
        assert context.describe().get("marks", False) == marks


@pytest.mark.parametrize(("given", "is_stated"), [({}, False), ({"relations": "all"}, True)])
def test_beside_ready_made_pictures_the_graph_keeps_the_entrys_relations(
    evaluation, tmp_path, given, is_stated
):
    plain = evaluation("scanqa", "bev")
    question = plain.items[0].question
    Image.new("RGB", (8, 8)).save(tmp_path / f"{question.scene_id}_bird.png")
    entry = plain.entry.model_copy(update={"settings": {"marks": True, "relations": "none"}})
    options = BirdsEye.options_model(graph=True, pictures=tmp_path, **given)
    shown = BirdsEye(entry, plain.settings, options, plain.scenes).present(question, Hints())
    assert ("its relations" in shown.text) == is_stated


def test_his_faces_the_target_or_follows_the_studys_file(evaluation, tmp_path):
    sides = prompts(evaluation("scanqa", "multiview", separate=True, preset="paper"))[0].images
    lamp_at_plus_x_plus_y = prompts(evaluation("scanqa", "his"))[0]
    assert lamp_at_plus_x_plus_y.images == prompts(evaluation("scanqa", "multiview", view="00"))[0].images

    file = tmp_path / "views.txt"
    lines = [f"val-scene900{scene}-{number}: {3 - number}" for scene in (0, 1) for number in (0, 1)]
    file.write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    listed = evaluation("scanqa", "his", view_file=file, preset="paper")
    assert [prompt.images[0] for prompt in prompts(listed)[:2]] == [sides[2], sides[1]]
    assert str(tmp_path) not in listed.signature
    for text, cause in ((lines[0], "has no view for"), ("val-scene9000-0: 7", "line 1")):
        file.write_text(text)
        with pytest.raises(InputError, match=cause):
            evaluation("scanqa", "his", view_file=file).check()


@pytest.mark.slow
def test_the_rule_mostly_picks_the_studys_view(reference_data):
    options = {"context": "his", "data_dir": reference_data, "preset": "paper"}
    ours = Evaluation("scanqa", **options)
    study = Evaluation("scanqa", view_file=reference_data / "objects" / "scanqa_val_his_views.txt", **options)
    assert np.mean([ours.prompt(item) == study.prompt(item) for item in ours.items[::20]]) > 0.8


def test_ready_made_pictures_need_no_scenes(tmp_path):
    scans.write_scanqa(tmp_path, scans.SCENE_IDS[:1])
    folder = tmp_path / "pictures"
    folder.mkdir()

    def scanqa(context):
        return Evaluation("scanqa", context=context, data_dir=tmp_path, pictures=folder)

    for view, color in {"00": RED, "01": GREEN, "10": BLUE, "11": (0, 0, 0)}.items():
        Image.new("RGB", (80, 40), color).save(folder / f"scene9000_00_{view}.png")
    (tiled,) = prompts(scanqa("multiview"))[0].images
    np.testing.assert_allclose(
        [where(tiled, c) for c in (RED, GREEN, BLUE)], [(20, 10), (60, 10), (20, 30)], atol=1
    )
    before = scanqa("bev").signature
    with pytest.raises(MissingDataError, match=r"lacks scene9000_00_bird\.png"):
        scanqa("bev").check()
    (folder / "scene9000_00_bird.png").write_text("not a picture")
    with pytest.raises(InputError, match="Cannot read the picture"):
        scanqa("bev").check()
    assert scanqa("bev").signature != before and str(tmp_path) not in before


@pytest.mark.slow
@pytest.mark.parametrize(("name", "context"), [("sqa3d", "multiview"), ("sqa3d", "ego"), ("scanqa", "his")])
def test_both_hosts_send_the_same_pixels(data, chat_server, monkeypatch, tmp_path, name, context):
    scans.write_scan(data)

    def sent():
        requests, chat_server.requests = chat_server.requests, []
        return sorted((r.text, [pixels(image).tobytes() for image in r.images]) for r in requests)

    first = run_lm_eval(f"{name}_{context}", chat_server, data_dir=str(data), size=96)
    from_lm_eval = sent()
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "other"))  # so that all is drawn again
    second = run_inspect(name, chat_server, context=context, data_dir=str(data), size=96)
    assert sent() == from_lm_eval
    assert {len(images) for _, images in from_lm_eval} == {1}
    assert first.signature == second.signature


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"preset": "paper"}, {"context": "multiview", "view": "01"}])
@pytest.mark.parametrize("place", [(9, 1), (-3.2, -30)])
def test_the_frame_includes_a_viewer_outside_the_room(evaluation, options, place):
    asking = evaluation("sqa3d", **{"context": "bev", "labels": False, "size": 256} | options)
    item = asking.items[0]
    outside = replace(item, question=replace(item.question, pose=Pose(*place, 200)))
    arrow = (pixels(asking.prompt(outside).images[0]) == ARROW_RED).all(axis=2)
    assert arrow.sum() > 25 and arrow.sum() == arrow[2:-2, 2:-2].sum()
