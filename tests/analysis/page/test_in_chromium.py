"""The report as a reader uses it. One file, so that Chromium starts once."""

import json
import re
from dataclasses import replace

import pytest

import spatial_evals
from spatial_evals.analysis.curves.lines import curves_along
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.page.page import render_page
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply, Usage
from support.grounding import SCENES, cube, write_grounding
from support.pages import CHROMIUM, chromium, page_of, rooms_report, twins_report
from support.predictions import ANSWERS, write_sqa3d
from support.results import rooms_items
from support.twin_models import reader

pytestmark = [pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium"), pytest.mark.slow]

HOSTILE = '</script><script>document.title="run"</script><img src=x onerror="document.title=1">'
RAMBLE = f"{'Let me look around. ' * 400}A keyboard lies\nbeside the sofa. {'So much for that. ' * 20}"
EXCHANGED = {"left": "right", "right": "left"}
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


@pytest.fixture(scope="module")
def audited():
    def perfect(_, answer):
        return answer

    runs = {
        "true": rooms_report(perfect, 48),
        "blind": rooms_report(lambda *_: "unseen", 48, context="blind"),
        "swapped": rooms_report(lambda *_: "unseen", 48, control="swapped"),
        "mirrored": rooms_report(perfect, 48, control="mirrored"),
    }
    return page_of(runs)


@pytest.fixture(scope="module")
def five_runs():
    """x leads on rooms, and loses twins to y by more. y takes left for right, and z has no twins."""

    def sideways(at, answer):
        return re.sub("left|right", lambda side: EXCHANGED[side[0]], answer)

    runs = [
        rooms_report(lambda _, answer: answer, 400, "x", context="external"),
        rooms_report(sideways, 400, "y", context="external"),
        rooms_report(lambda at, answer: answer if at % 2 else "nothing", 400, "z", context="external"),
        twins_report("y", is_right=True),
        twins_report("x", is_right=False),
    ]
    return page_of(named([(f"{at}.json", report) for at, report in enumerate(runs)], {}))


def every_listed(page):
    found = listed(page)
    while page.locator("[data-turn='1']").first.is_enabled():
        page.locator("[data-turn='1']").first.click()
        found += listed(page)
    return found


def listed(page):
    """The listed items' positions in the split."""
    ids = [item.id for item in rooms_items()]
    return list(map(ids.index, page.eval_on_selector_all("a.row", "rows => rows.map(r => r.dataset.item)")))


def drawn(page, within="#detail"):
    return page.eval_on_selector_all(f"{within} svg > g", "all => all.map(g => g.getAttribute('class'))")


def test_the_page_opens_with_who_leads_where(browse, five_runs):
    page = browse(five_runs)
    assert page.locator(".lead:visible strong").first.inner_text() == "No model leads overall."
    rows = [row.locator("th, td").all_inner_texts() for row in page.locator(".board tbody tr").all()]
    assert [[row[0], *("leads" in cell for cell in row[1:])] for row in rows] == [
        ["x", True, False],
        ["y", False, True],
        ["z", False, False],
    ]
    board = page.locator(".board").bounding_box()
    assert rows[2][2] == "not run" and board["y"] + board["height"] < 500
    page.locator(".board tr", has_text="z").locator("a").click()
    assert page.input_value("#a") == "z" and page.get_attribute(".charts:visible", "data-charts") == "z"


def test_a_model_has_one_colour_and_its_dots_have_its_name(browse, five_runs):
    dots = browse(five_runs).eval_on_selector_all(
        ".plots a.mark, .board tbody tr, .scores tbody tr",
        """all => all.flatMap(one => [...one.querySelectorAll(".key, .track b")]
          .map(dot => [one.textContent.trim()[0], getComputedStyle(dot).backgroundColor]))""",
    )
    names, colours = zip(*set(map(tuple, dots)), strict=True)
    assert len(dots) > 50 and sorted(names) == ["x", "y", "z"] and len(set(colours)) == 3


def test_a_finding_a_cell_and_a_bar_lead_to_exactly_their_items(browse, five_runs):
    def having(test):
        return [at for at, item in enumerate(rooms_items()[:400]) if test(item)]

    page = browse(five_runs)
    finding = page.locator(".card:visible", has_text="y (rooms)").locator("a").first
    sentence, sided = finding.inner_text(), having(lambda item: re.search("left|right", item.references[0]))
    finding.click()
    page.reload()
    page.wait_for_selector("body.ready")
    assert "left" in sentence and page.inner_text("#finding").partition(" · ")[2] in sentence
    assert [page.input_value(f"#{name}") for name in ("a", "among")] == ["y (rooms)", "finding 1"]
    assert 0 < page.locator("#count").bounding_box()["y"] < 400 and every_listed(page) == sided

    page.click(".charts:visible a[href$='left%2C+answered+right'][href*='direction%3A+left']")
    assert every_listed(page) == having(lambda item: item.references[0] == "left")
    assert page.input_value("#among") == "direction: left, answered right"
    page.click("[data-tab=z]")
    page.locator(".charts:visible .mark", has_text="colour").click()
    assert every_listed(page) == having(lambda item: item.tags["type"] == "colour")
    page.locator(".plots:visible h3:text-is('kitchen') + a").click()
    assert every_listed(page) == having(lambda item: item.tags["room"] == "kitchen")
    page.click("#clear")
    assert page.inner_text("#count") == "400 of 400 items"


def test_at_420_pixels_the_menus_and_the_opening_are_readable(browse, five_runs):
    page = browse(five_runs, width=420)
    menus = [page.locator(f"#{name}").bounding_box() for name in ("benchmark", "metric")]
    assert all(menu["width"] > 150 and menu["x"] + menu["width"] <= 420 for menu in menus)
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    assert page.locator(".board").bounding_box()["width"] <= 420 and page.evaluate(OVERPRINTS) == []


def test_the_controls_show_what_holds(browse, five_runs):
    page = browse(five_runs, "#benchmark=twins+test")
    page.fill("#q", "no item has this")
    page.select_option("#benchmark", "rooms test")
    assert page.input_value("#q") == "" and page.inner_text("#count") == "400 of 400 items"
    page = browse(five_runs, "#item=absent&a=gone")
    assert page.inner_text("#notice") == (
        "Run A “gone” does not apply here, so the page shows “x (rooms)”. These runs have no item absent."
    )
    assert 0 < page.locator("#notice").bounding_box()["y"] < 400


@pytest.fixture(scope="module")
def wordy(tmp_path_factory):
    """One answer is right, one is missing, one is cut off, and one is a sentence."""
    data = tmp_path_factory.mktemp("data")
    write_sqa3d(data)
    (sentence, text), (right, answer), (cut, _), _ = ANSWERS.items()
    replies = [Reply(sentence, f"There is a {text} beside the chair in this room.")]
    replies += [Reply(right, answer), Reply(cut, "", truncated=True)]
    return page_of({"a": Evaluation("sqa3d", data_dir=data, context="external").report(replies)}, data)


def test_wrong_is_all_that_scored_nothing(browse, wordy):
    page, count = browse(wordy, "#show=wrong"), len(ANSWERS)
    assert page.inner_text("#count") == f"{count - 1} of {count} items"
    assert {"correct (1)", "missing (1)", "cut off (1)"} <= set(
        page.locator("#show option").all_inner_texts()
    )


def test_a_score_on_sentences_has_a_footnote_in_both_tables(browse, wordy):
    page = browse(wordy)
    for part in ("#paper", "#overview"):
        mark = re.search(r"(\w) Answers that are sentences", page.inner_text(part))[1]
        assert mark in page.inner_text(f"{part} tbody sup").split(",")


def test_a_filter_that_a_metric_lacks_goes_off_with_notice(browse, wordy):
    page = browse(wordy, "#show=wrong")
    page.select_option("#metric", "bleu1")  # which has no right and wrong
    assert page.input_value("#show") == "" and "“wrong” does not apply here" in page.inner_text("#notice")
    page.select_option("#metric", "em")
    assert page.input_value("#show") == "" and "show=" not in page.url and not page.is_visible("#notice")


def test_a_curve_and_the_cost_are_shown(browse):
    evaluation, reports = Evaluation("rooms", context="external"), []
    for step in (100, 200, 300):
        replies = [Reply(item.id, "left", usage=Usage(step, 7)) for item in evaluation.items[:8]]
        reports.append(
            (f"{step}.json", replace(evaluation.report(replies, partial=True), model=f"m/checkpoint-{step}"))
        )
    reports = named(reports, {})
    page = browse(render_page(reports, curves=curves_along("step", reports)), width=420)
    assert page.eval_on_selector("#curves img", "img => img.naturalWidth > 0 && img.width < 420")
    assert page.locator(".costs tbody tr").nth(1).inner_text().split() == ["m/checkpoint-200", "200", "7"]


@pytest.mark.parametrize("width", [1280, 420])
def test_a_hit_deep_in_a_long_reply_is_in_view(browse, three_runs, width):
    page = browse(three_runs, "#q=keyboard", width)
    page.locator("a.row").click()
    for hit in page.locator("a.row mark, #detail pre mark").all():
        box = hit.bounding_box()
        assert (
            page.evaluate(
                "([x, y]) => document.elementFromPoint(x, y)?.tagName", [box["x"] + 5, box["y"] + 5]
            )
            == "MARK"
        )
    assert page.locator("#items mark:visible").count() >= 2


def test_a_comparison_leads_to_its_flipped_items_and_every_runs_reply(browse, three_runs):
    page = browse(three_runs)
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


def test_a_favourite_answer_stays_text_and_leads_to_its_items(browse):
    answer = f"<img src=x onerror=alert> \ud800 &amp; {'%' * 50}"
    page = browse(
        page_of({ODD_NAME: rooms_report(lambda at, _: answer if at % 2 else "no", 8, context="external")})
    )
    page.locator(".tally", has_text="img").click()
    assert listed(page) == [1, 3, 5, 7] and not page.locator("main img").count()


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


def test_an_audit_opens_with_its_verdict_and_sets_the_true_run_against_each_control(browse, audited):
    page = browse(audited)
    verdict = page.locator(".lead:visible strong")
    assert verdict.all_inner_texts() == ["On the benchmark's own questions it uses the scene."]
    assert verdict.bounding_box()["y"] < 250 and page.locator(".ladder li").count() == 4
    rows = {row.split()[0]: row for row in page.locator(".gains tbody tr").all_inner_texts()}
    assert {"true", "blind", "swapped", "mirrored"} < rows.keys() and not page.locator(".pairs").count()
    assert all("+100.00" in rows[role] and "beyond noise" in rows[role] for role in ("blind", "swapped"))
    assert "noise" not in rows["mirrored"] and page.input_value("#a") == "true"


def test_a_mirrored_item_stands_beside_its_own_reference(browse, audited):
    page = browse(audited)
    page.click(".gains a:text('mirrored')")
    row = page.locator("a.row", has=page.locator(".cell b:text-is('left')")).first
    row.click()
    cells = sorted(" ".join(cell.split()) for cell in row.locator(".cell").all_inner_texts())
    assert cells == ["left correct Reference: left", "right correct Reference: right"]
    assert row.inner_text().count("Reference") == 2
    assert {"Its reference: left", "Its reference: right"} <= set(page.inner_text("#detail").splitlines())


def test_an_audit_shows_both_scenes_side_by_side(browse, audited):
    page = browse(audited)
    page.click(".example[data-b=mirrored] a")
    for place in (".example[data-b=mirrored]", "#detail"):
        true, changed = page.locator(f"{place} .plan").all()
        assert "mirrored scene" in changed.inner_text()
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
    assert rows[0][:3] == ["direction", "no", "evidence"] and rows[1][:3] + rows[1][-4:] == [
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
    replies = [
        Reply(item.id, text)
        for item, text in zip(evaluation.items, [json.dumps(layout), "Sorry."], strict=False)
    ]
    report = evaluation.report(replies, partial=True)
    page = browse(page_of({"a": report}))
    assert {"true", "predicted", "outside", "camera", "scale"} <= set(drawn(page))
    assert "ceiling: 1 of 2. Predicted boxes that reach beyond this drawing: 1." in page.inner_text("#detail")
    assert not page.is_visible(".no-boxes")
    page.select_option("#show", "unparsed")
    assert "no boxes predicted" in page.inner_text("#detail figcaption")


def test_each_benchmark_has_its_own_part_and_grounding_its_boxes(browse, tmp_path):
    data = write_grounding(tmp_path / "data", table=False)
    replies = [Reply(f"{SCENES[0]}_2_0", cube(1)), Reply(f"{SCENES[1]}_2_0", "Over there.")]
    grounding = Evaluation("scanrefer", data_dir=data, context="external").report(replies, partial=True)
    page = browse(page_of({"a": rooms_report(lambda *_: "", 4, context="external"), "b": grounding}, data))
    page.select_option("#benchmark", "scanrefer val")
    assert page.locator("h1:visible").all_inner_texts() == ["scanrefer val"]
    assert drawn(page)[-4:] == ["object", "true", "predicted", "scale"]
    assert "The box does not overlap the true one." in page.inner_text("#detail")
    page.select_option("#show", "unparsed")
    assert "no boxes predicted" in page.inner_text("#detail figcaption")
