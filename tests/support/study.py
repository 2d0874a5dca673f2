"""Small made-up data folders for the object benchmarks, the judge and the oracle."""

import numpy as np
from PIL import Image

from support.lines import write_lines


def object_folder(root):
    """Six questions and three captions on the objects a, b and c. Only a and b have files."""
    shared = [{"question_id": n, "point": f"{'abc'[n // 2]}.npy", "category": "XY"[n % 2]} for n in range(6)]
    write_lines(
        root / "3dmmvet/question.jsonl", [r | {"text": f"Question {n}?"} for n, r in enumerate(shared)]
    )
    write_lines(root / "3dmmvet/gt.jsonl", [r | {"text": f"Truth {n}."} for n, r in enumerate(shared)][::-1])
    captions = [{"object_id": name, "captions": [f"A Red {name} kite."]} for name in "abc"]
    write_lines(root / "objaverse_caption/cap3d_caption_test.json", [captions])
    for folder in (root / "3dmmvet", root / "objaverse_caption"):
        (folder / "points").mkdir()
        (folder / "images").mkdir()
        for seed, name in enumerate("ab"):
            np.save(folder / f"points/{name}.npy", np.random.default_rng(seed).random((200, 6)))
            Image.new("RGB", (7, 5)).save(folder / f"images/{name}.png")
    return root


def scanqa_folder(root, count=12, split="val"):
    """Item qN asks about scene N // 2, and its answer is "thing N"."""
    records = [
        {
            "question_id": f"q{n}",
            "scene_id": f"{split}{n // 2}",
            "question": f"{'Where is' if n % 2 else 'What color is'} {split} object {n}?",
            "answers": [f"thing {n}"],
        }
        for n in range(count)
    ]
    write_lines(root / f"scanqa/ScanQA_v1.0_{split}.json", [records])
    return root
