"""A small invented ScanQA, SQA3D and ScanReQA, and ways to save predictions for them."""

import json

SCANQA = [
    # id, scene, question, references
    ("val-scene9001-0", "scene9001_00", "What color is the chair?", ["brown"]),
    ("val-scene9001-1", "scene9001_00", "Where is the lamp?", ["on desk"]),
    ("val-scene9002-0", "scene9002_00", "How many beds are there?", ["two"]),
    ("val-scene9002-1", "scene9002_00", "What is under the window?", ["radiator"]),
]
SQA3D = [
    # id, scene, situation, question, reference
    (990602000001, "scene9001_00", "I am facing the door.", "What is on my left?", "sink"),
    (990602000002, "scene9001_00", "I'm sitting on the bed.", "What is on my left?", "lamp"),
    (990602000003, "scene9002_00", "I am by the desk.", "Can I reach the shelf?", "yes"),
    (990602000004, "scene9003_00", "I am at the stove.", "How many pots are behind me?", "two"),
]
# Three of the four are right.
ANSWERS = {"990602000001": "sink", "990602000002": "lamp", "990602000003": "no", "990602000004": "two"}


def save(path, content):
    """Text and bytes as they are, a list under the suffix .jsonl as lines, and all else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list) and path.suffix == ".jsonl":
        content = "".join(json.dumps(record) + "\n" for record in content)
    elif not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def own_format(answers=ANSWERS):
    return [{"id": item_id, "prediction": answer} for item_id, answer in answers.items()]


def replies_of(report):
    return {item.id: item.prediction.reply for item in report.items if item.prediction.status != "missing"}


def write_scanqa(root, items=SCANQA, split="val"):
    fields = ("question_id", "scene_id", "question", "answers")
    save(root / f"scanqa/ScanQA_v1.0_{split}.json", [dict(zip(fields, item, strict=False)) for item in items])


def write_sqa3d(root, items=SQA3D):
    fields = ("question_id", "scene_id", "situation", "question")
    questions = [dict(zip(fields, item, strict=False)) for item in items]
    annotations = [{"question_id": item[0], "answers": [{"answer": item[4]}]} for item in items]
    save(root / "sqa3d/v1_balanced_questions_test_scannetv2.json", {"questions": questions})
    save(root / "sqa3d/v1_balanced_sqa_annotations_test_scannetv2.json", {"annotations": annotations})


def use_small_data(tmp_path, monkeypatch):
    root = tmp_path / "data"
    write_scanqa(root)
    write_sqa3d(root)
    monkeypatch.setenv("SPATIAL_EVALS_DATA", str(root))
    return root
