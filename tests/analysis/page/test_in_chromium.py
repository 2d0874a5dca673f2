"""The report as a reader uses it. One file, so that Chromium starts once."""

import json
import re
from dataclasses import replace

import pytest

import spatial_evals
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply
from support.grounding import SCENES, cube, write_grounding
from support.pages import CHROMIUM, chromium, page_of, rooms_report
from support.results import rooms_items
from support.twin_models import reader

pytestmark = [pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium"), pytest.mark.slow]

HOSTILE = '</script><script>document.title="run"</script><img src=x onerror="document.title=1">'
RAMBLE = f"{'Let me look around. ' * 20}A keyboard lies\nbeside the sofa. {'So much for that. ' * 20}"
ODD_NAME = 'b & "<i>c</i>"#'
# Pairs of visible texts that lie on top of each other.
OVERPRINTS = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), boxes = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, range = document.createRange();
    const parent = node.parentElement;
    if (!node.data.trim() || !parent.checkVisibility() || parent.closest("pre")) continue;
    range.selectNode(node);
    for (const box of range.getClientRects()) boxes.push([node, box]);
  }
  const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]) > 3;
  return boxes.flatMap(([one, a], at) => boxes.slice(at + 1)
    .filter(([other, b]) => one !== other && shared(a, b, "left", "right") && shared(a, b, "top", "bottom"))
    .map(([other]) => [one.data, other.data]));
}"""


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        tab = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        tab.set_default_timeout(60_000)
        yield tab


@pytest.fixture
def browse(tab, tmp_path):
    errors = []

    def note(error):
        errors.append(error)

    def open_page(text, address="", width=1280):
        (tmp_path / "report.html").write_text(text, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto((tmp_path / "report.html").as_uri() + address)
        tab.wait_for_selector("body.ready")
        return tab

    tab.on("pageerror", note)
    yield open_page
    tab.remove_listener("pageerror", note)
    assert errors == []


@pytest.fixture(scope="module")
def three_runs():
    """Of 48 items, a gets 0 to 35 right, and the second 0 to 5 and 40 to 42. The third has only 24."""

    def first(at, answer):
        return answer if at < 36 else {36: HOSTILE, 37: None, 38: RAMBLE}.get(at, "first's guess")

    def second(at, answer):
        return answer if at < 6 or 40 <= at < 43 else "second's guess"

    return page_of(
        {
            "a": rooms_report(first, 48),
            ODD_NAME: rooms_report(second, 48, context="external"),
            "third": rooms_report(lambda at, _: "third's guess", 24, context="external"),
        }
    )


def listed(page):
    """The listed items' positions in the split."""
    ids = [item.id for item in rooms_items()]
    return list(map(ids.index, page.eval_on_selector_all("a.row", "rows => rows.map(r => r.dataset.item)")))


def drawn(page, within="#detail"):
    return page.eval_on_selector_all(f"{within} svg > g", "all => all.map(g => g.getAttribute('class'))")


def test_a_comparison_leads_to_its_flipped_items_and_every_runs_reply(browse, three_runs):
    page = browse(three_runs)
    assert page.locator(".lead:visible").bounding_box()["y"] < 200
    page.locator(".pairs:visible tr", has_text=ODD_NAME).get_by_text("30 only A gets right").click()
    assert page.inner_text("#count") == "30 of 48 items" and listed(page) == list(range(6, 26))
    assert page.input_value("#b") == ODD_NAME
    assert all(f"{whose}'s guess" in page.inner_text("#detail") for whose in ("second", "third"))
    page.select_option("#show", "wrong-right")
    assert listed(page) == [40, 41, 42] and "not asked" in page.inner_text("#detail")
    page.select_option("#b", "a")  # exchanges the two
    assert page.input_value("#a") == ODD_NAME and page.inner_text("#count") == "30 of 48 items"
    page.select_option("#b", "third")
    page.select_option("#show", "only-a")
    assert listed(page) == list(range(24, 44))


def test_back_and_reload_restore_the_run_the_filter_and_the_item(browse, three_runs):
    page = browse(three_runs)
    page.select_option("#show", "both-wrong")
    page.locator("a.row").nth(3).click()
    before = page.inner_text("#items")
    page.select_option("#a", "third")
    assert "third's guess" in page.inner_text("#rows")
    page.go_back()
    assert page.input_value("#a") == "a" and page.inner_text("#items") == before
    page.reload()
    page.wait_for_selector("body.ready")
    assert page.inner_text("#detail h2") == rooms_items()[39].id and listed(page)[0] == 36
    page.go_back()
    page.go_back()
    assert page.inner_text("#count") == "48 of 48 items"


def test_search_reads_whole_replies_and_phrases_and_replies_stay_text(browse, three_runs):
    page = browse(three_runs, "#metric=constructor&a=gone&show=nonsense&page=x")
    for query, found in [("KEYBOARD", [38]), ("lies beside  the", [38]), ('"sofa keyboard"', [])]:
        page.fill("#q", query)
        assert listed(page) == found
    page.fill("#q", "sofa keyboard")
    assert page.inner_text("#count") == "1 of 48 items have these words, but none as a phrase"
    page.fill("#q", "<img src=x")
    assert HOSTILE in page.inner_text("#detail") and page.title().startswith("rooms test")
    assert "<script>document" not in three_runs and not re.search(r'(src|href)="(?!data:|#)', three_runs)
    page.go_back()  # the whole search is one step
    assert page.input_value("#q") == ""
    page.select_option("#show", "failed")
    assert listed(page) == [37] and "The call to the model failed" in page.inner_text("#detail")


def test_paging_the_keyboard_and_sorting(browse, three_runs):
    page = browse(three_runs)
    page.locator("[data-turn='1']").last.click()
    assert listed(page)[0] == 20 and 0 < page.locator("a.row").first.bounding_box()["y"] < 200
    for key in ("Tab", "Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#detail h2") == rooms_items()[22].id
    for _ in range(3):
        page.keyboard.press("ArrowUp")
    assert page.evaluate("document.activeElement.dataset.item") == rooms_items()[19].id
    page.select_option("#order", "low")
    assert listed(page)[:13] == [*range(36, 48), 0]
    page.select_option("#order", "loss")
    assert listed(page)[:3] == [40, 41, 42]


@pytest.mark.parametrize("width", [420, 640])
def test_in_a_narrow_window_an_item_comes_into_view_and_nothing_overprints(browse, three_runs, width):
    page = browse(three_runs, width=width)
    page.locator("a.row").nth(12).click()
    assert 0 < page.locator("#detail h2").bounding_box()["y"] < 400
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(OVERPRINTS) == []
    page.keyboard.press("Escape")
    assert not page.is_visible("#detail")
    assert page.evaluate("document.activeElement.dataset.item") == rooms_items()[12].id


def test_questions_of_another_seed_are_not_paired_by_their_ids(browse):
    one, other = (rooms_report(lambda *_, text=text: text, 4, context="external") for text in ("x", "y"))
    other = replace(other, signature_fields={**other.signature_fields, "seed": "1"})
    page = browse(page_of({"a": one, "b": other}))
    page.locator("a.row").nth(5).click()
    assert page.inner_text("#count") == "8 of 8 items" and page.inner_text("#detail pre") == "y"


def test_the_paper_table_is_copied_and_downloaded(browse, three_runs):
    page = browse(three_runs)
    page.click("#copy")
    page.wait_for_selector("#copied:has-text('Copied')")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert r"\toprule" in copied and "75.0" in copied
    page.select_option("#format", "csv")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "table.csv" and "75.0" in download.value.path().read_text()


def test_the_reader_chooses_the_metric_on_real_replies(browse, reference_data):
    path = reference_data / "predictions" / "qwen2vl_2b_sqa3d_test.jsonl"
    report = spatial_evals.score("sqa3d", path, data_dir=reference_data, protocol="real3dqa")
    page = browse(page_of({"Qwen2-VL": report}, reference_data), "#show=wrong")
    assert page.inner_text("#count") == "3,519 of 3,519 items"
    page.select_option("#metric", "em_refined")
    page.select_option("#show", "right")
    assert page.inner_text("#count") == "1,621 of 3,519 items"  # as upstream's scorer counts them
    assert "Refined match" in page.inner_text("#judged")
    page.select_option("#reason", "loophole")
    assert "em_refined accepts this and em_guarded does not" in page.inner_text("#detail")


def test_an_audit_is_a_ladder_with_both_scenes_side_by_side(browse):
    runs = {
        "true": rooms_report(lambda at, answer: answer, 16),
        "blind": rooms_report(lambda at, _: "left", 16, context="blind"),
        "scrambled": rooms_report(lambda at, _: "left", 16, control="scrambled"),
    }
    page = browse(page_of(runs))
    assert page.locator(".ladder li").count() == 4
    assert (
        page.locator(".audit").bounding_box()["y"] < page.locator(".comparison:visible").bounding_box()["y"]
    )
    page.click(".example a")
    for place in (".example", "#detail"):
        true, changed = page.locator(f"{place} .plan").all()
        assert "scrambled scene" in changed.inner_text()
        assert true.bounding_box()["y"] == changed.bounding_box()["y"]
        assert true.locator("svg").inner_html() != changed.locator("svg").inner_html()


def test_an_audit_opens_with_its_skills_and_shows_any_pair(browse):
    def model(request):
        return (
            reader(request) if "high" in request.question.text or "low" in request.question.text else "left"
        )

    found = spatial_evals.audit("rooms", model, limit=4, pairs=48, skills="height,direction")
    page = browse(page_of({r: one for r, one in found.reports.items() if r != "prior"}))
    assert "1 of 2 spatial skills" in page.locator(".lead:visible").first.inner_text()
    rows = [row.inner_text().split() for row in page.locator(".grid:visible tbody tr").all()]
    assert rows[0][:3] == ["direction", "not", "shown"] and rows[1][:3] + rows[1][-4:] == [
        "height",
        "shown",
        *["100"] * 5,
    ]
    page.click("[data-kind='direction, level 2']:visible")
    first = page.locator(".twins:visible").inner_text()
    page.click(".twins:visible [data-step='1']")
    assert "1 of 6: direction, level 2" in first and "2 of 6" in page.locator(".twins:visible").inner_text()
    one, other = (mark.bounding_box() for mark in page.locator(".twins:visible .moved").all())
    assert one["x"] < other["x"] and not page.evaluate(OVERPRINTS)


def test_a_picture_context_shows_what_the_model_saw(browse):
    page = browse(page_of({"a": rooms_report(lambda at, _: "left", 1, context="bev", size=128)}))
    assert page.is_visible("#detail img") and {"floor", "object", "viewer"} <= set(drawn(page))


def test_a_layout_has_its_camera_a_scale_and_the_boxes_outside(browse):
    evaluation = Evaluation("ideal_bench", split="rooms", scenes_per_type=1, context="external")
    things = [
        {"id": "a", "category": "yak", "position": [x, 0, 1], "dimensions": [1, 1, 1], "rotation_yaw": 0}
        for x in (0, 90)
    ]
    layout = {"scene": {"room": {"type": "none", "size": [4, 4, 3], "asset_count": 2}, "objects": things}}
    report = evaluation.report([Reply(evaluation.items[0].id, json.dumps(layout))], partial=True)
    page = browse(page_of({"a": report}))
    assert {"true", "predicted", "outside", "camera", "scale"} <= set(drawn(page))
    assert "ceiling: 1 of 2. Predicted boxes that reach beyond this drawing: 1." in page.inner_text("#detail")


def test_each_benchmark_has_its_own_part_and_grounding_its_boxes(browse, tmp_path):
    data = write_grounding(tmp_path / "data", table=False)
    replies = [Reply(f"{SCENES[0]}_2_0", cube(1))]
    grounding = Evaluation("scanrefer", data_dir=data, context="external").report(replies, partial=True)
    page = browse(page_of({"a": rooms_report(lambda *_: "", 4, context="external"), "b": grounding}, data))
    page.select_option("#benchmark", "scanrefer val")
    assert page.locator("h1:visible").all_inner_texts() == ["scanrefer val"]
    assert drawn(page)[-4:] == ["object", "true", "predicted", "scale"]
    assert "The box does not overlap the true one." in page.inner_text("#detail")
