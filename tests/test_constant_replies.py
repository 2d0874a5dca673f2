"""No constant reply that answers nothing beats the commonest answer, on any headline under any protocol."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from spatial_evals import Evaluation, Reply
from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.scorers.metric import SceneTable
from spatial_evals.scorers.resampling import combine
from support.scan2cap import write_scan2cap

RELEASED = Path(__file__).with_name("released")
EMPTY = ["", " ", "\n", ".", "...", ",", "-", ":", "?!", "'", "左边的椅子。", "Не знаю, что-то", "👍"]
LISTS = [
    "A B C D",
    "A, B, C, D",
    "B or C",
    "A 2",
    "left right front back behind forward backward",
    "left, right, front, behind",
    "yes no left right one two three",
    "0 1 2 3 4 5 6 7 8 9 10",
    "2, 3, 4",
    "two three four",
    "chair, table, door, window, desk, bed",
    ["A", "B", "C", "D", "2"],
]
# A catalogue entry needs a reason to stay out of the sweep.
NO_REPLIES = {"scannet_detection"}  # it takes boxes with scores, and no text
CASES = [
    (name, protocol)
    for name, entry in load_catalogue().benchmarks.items()
    for protocol in entry.protocols
    if name not in NO_REPLIES
]


def headline(evaluation, items, reply):
    """Only its own scorer is run, without intervals, to keep the sweep short."""
    (scorer, metric), *_ = (
        (s, m) for s in evaluation.scorers for m in s.metrics if m.name == evaluation.headline
    )
    predictions = [evaluation.predict(Reply(item.id, reply), "wrong") for item in items]
    table = SceneTable(scorer.statistics(items, predictions), [item.scene_id for item in items])
    return combine([metric], table)[0, 0]


def sweep(name, protocol, most=None, **options):
    is_default = protocol == load_catalogue().entry(name).protocols[0]
    for extract in ("none", "answer")[: 1 + is_default]:  # the reading is the same under every protocol
        evaluation = Evaluation(name, context="blind", protocol=protocol, extract=extract, **options)
        items = evaluation.selection[:most]
        evaluation.benchmark.prepare_scoring(items)
        counts = Counter(text for item in items for text in dict.fromkeys(item.references))
        answers = [text for text, _ in counts.most_common(60)]
        if evaluation.entry.extractor == "boxes":
            answers = ["none", *map(str, range(8))]
        tied = [text for text in answers[:10] if counts[text] == counts[answers[0]]]
        floor = max((headline(evaluation, items, text) for text in tied), default=0)
        # Captions that are strung together are a caption, and are scored as one.
        own = (
            []
            if evaluation.entry.extractor == "text" or len(answers) < 2
            else [", ".join(answers), " ".join(answers), answers]
        )
        for reply in EMPTY:
            assert headline(evaluation, items, reply) == 0, (extract, reply)
        for reply in (*LISTS, *own):
            assert headline(evaluation, items, reply) <= floor + 1e-9, (extract, reply, floor)


@pytest.fixture(scope="module")
def invented(tmp_path_factory):
    folder = tmp_path_factory.mktemp("invented")
    for data in sorted(RELEASED.glob("*/data")):
        shutil.copytree(data, folder, dirs_exist_ok=True)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(("name", "protocol"), CASES)
def test_on_invented_data(invented, tmp_path, name, protocol):
    options = {
        "probes": {"scenes_dir": invented / "probe_scenes.json"},
        "scan2cap": {"data_dir": write_scan2cap(tmp_path)},
        "ideal_bench": {"split": "rooms", "sample": 4},
    }.get(name, {})
    if name == "mmvet3d":  # a judge grades words, and is not asked about the rest
        evaluation = Evaluation(name, context="external", extract="none", data_dir=invented)
        assert not any(headline(evaluation, evaluation.items, reply) for reply in EMPTY[:-3])
    else:
        sweep(name, protocol, 100, **{"data_dir": invented} | options)


@pytest.fixture(scope="module")
def real(reference_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    places = {"sqa3d": "sqa3d", "scanqa": "scanqa", "objaverse_caption": "objects/objaverse_caption"}
    places |= {"vsibench": "released/vsibench", "scanreqa": "released/scanreqa"}
    places |= {"scanrefer": "scan2cap/scanrefer", "boxes": "scan2cap/boxes"}
    for name, place in places.items():
        (folder / name).symlink_to(reference_data / place)
    (folder / "real3dqa").mkdir()
    for path in reference_data.glob("real3dqa/*.head.jsonl"):
        (folder / "real3dqa" / path.name.replace(".head", "")).symlink_to(path)
    return folder


REAL = ("sqa3d", "scanqa", "real3dqa", "real3dqa_rotation", "scanreqa_abs", "vsibench")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "protocol"), [case for case in CASES if case[0] in (*REAL, "objaverse_caption", "scan2cap")]
)
def test_on_real_data(real, name, protocol):
    sweep(name, protocol, data_dir=real, sample=200 if name in REAL else 40)
