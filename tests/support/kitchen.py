"""Two invented items each of VSI-Bench and Nr3D, and files of replies to them."""

import json

_SCENE = {"dataset": "scannet", "scene_name": "scene9100_00"}
_VSIBENCH = [
    {"id": 0, "question_type": "object_counting", "question": "How many kettles are there?"}
    | {"ground_truth": "2", "options": None},
    {"id": 5, "question_type": "object_rel_distance", "question": "Which is nearest the piano?"}
    | {"ground_truth": "B", "options": ["A. kettle", "B. sofa"]},
]
_NR3D = """\
stimulus_id,utterance,scan_id,instance_type,target_id,tokens
scene9100_00-stool-2-1-2,the stool beside the piano,scene9100_00,stool,1,"['the', 'stool']"
scene9100_00-stool-2-2-1,the stool under the window,scene9100_00,stool,2,"['the', 'stool']"
"""


def data_in(folder):
    for name in ("vsibench", "nr3d"):
        (folder / name).mkdir(parents=True)
    (folder / "vsibench" / "test.jsonl").write_text("".join(f"{json.dumps(_SCENE | r)}\n" for r in _VSIBENCH))
    (folder / "nr3d" / "nr3d_test.csv").write_text(_NR3D)
    return folder


def replies_in(path, by_id):
    path.write_text(
        "".join(f"{json.dumps({'id': key, 'prediction': text})}\n" for key, text in by_id.items())
    )
    return path
