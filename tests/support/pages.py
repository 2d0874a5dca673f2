"""Reports in headless Chromium, and the data in them."""

import base64
import gzip
import html
import json
import re
import shutil
from contextlib import contextmanager
from dataclasses import replace

from spatial_evals.analysis.page.page import render_page
from spatial_evals.evaluation import Evaluation
from spatial_evals.records import Reply

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    flags = ["--no-first-run", *(f"--disable-{name}" for name in _QUIET)]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser,
    ):
        yield browser


def rooms_report(reply, count=40, model=None, **options):
    """``reply`` is given an item's position in the split and its right answer."""
    evaluation = Evaluation("rooms", **options)
    places = {item.id: at for at, item in enumerate(evaluation.benchmark.items[:count])}
    items = [item for item in evaluation.items if item.id in places]
    replies = [Reply(item.id, reply(places[item.id], item.references[0])) for item in items]
    return replace(evaluation.report(replies, partial=True), model=model)


def twins_report(model, is_right):
    evaluation = Evaluation("twins", pairs=24, context="external")
    replies = [Reply(item.id, item.references[0] if is_right else "left") for item in evaluation.items]
    return replace(evaluation.report(replies), model=model)


def page_of(reports, data_dir=None):
    return render_page(reports, data_dir)


def text_of(page):
    """The words outside the scripts, hidden ones too."""
    body = page[page.index("<body>") : page.index("<script")]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def data_of(page):
    stored = json.loads(re.search('type="application/json">(.*?)</script>', page)[1])
    rest, replies = (
        json.loads(gzip.decompress(base64.b64decode(stored[key]))) for key in ("rest", "replies")
    )
    return rest | {"replies": replies}
