"""Each prompt's wording under its version. ``python wording.py`` records new versions, and never old ones."""

import hashlib
import json
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from PIL import Image

from spatial_evals import Evaluation
from spatial_evals.extend.catalogues import load_catalogue

HERE = Path(__file__).parent
# A benchmark's invented data lies in the folder of the release that brought it.
DATA_FOLDERS = sorted(HERE.glob("*/data"))
VARIANTS = {"graph": [{}, {"viewer": "relative"}, {"format": "json"}], "blind": [{}, {"shots": 2}]}


def asking_benchmarks():
    entries = load_catalogue().benchmarks.values()
    return {e.name: e for e in entries if e.contexts and e.loader.startswith("spatial_evals.")}


@cache
def photographs(scene_ids):
    """Two plain frames for each invented scene, filmed from its origin."""
    folder = tempfile.TemporaryDirectory()
    for scene_id in scene_ids:
        scan = Path(folder.name, scene_id)
        scan.mkdir()
        (scan / "intrinsic.txt").write_text("16 0 8 0 16 8 0 0 1")
        for number in (0, 1):
            Image.new("RGB", (16, 16)).save(scan / f"{number}.jpg")
            (scan / f"{number}.txt").write_text("1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1")
    return folder


@cache
def vsi_boxes():
    """Its invented rooms are made from a few lines, which must stay as they are."""
    sys.path.append(str(HERE.parent))
    from support.vsi import write_vsi

    folder = tempfile.TemporaryDirectory()
    write_vsi(Path(folder.name))
    return folder


def variants(entry, context):
    if context != "frames" or "scannet" not in entry.scene_sources:
        return VARIANTS.get(context, [{}])
    # Only SQA3D's invented scenes have the alignment that marks need.
    return [{"marks": False}] + [{"marks": True, "bev": True, "frame_layout": "separate"}] * (
        entry.name == "sqa3d"
    )


def recorded(name):
    path = HERE / "prompts" / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def current(name):
    """A hash of the first prompts, by the part of the signature that vouches for their wording."""
    entry, found = asking_benchmarks()[name], {}
    main = {"split": "rooms"} if "rooms" in entry.splits else {}
    if name == "probes":
        main["scenes_dir"] = HERE / "0.2.0" / "data" / "probe_scenes.json"
    main["data_dir"] = next(
        (folder for folder in DATA_FOLDERS if not Evaluation(name, data_dir=folder, **main).missing_files),
        DATA_FOLDERS[-1],
    )
    for context in entry.contexts:
        if name == "vsibench" and context == "graph":  # and all the contexts after it
            main["data_dir"] = vsi_boxes().name
        plain = Evaluation(name, context=context, **main)
        known = plain.option_fields
        place = {"frames_dir": photographs(tuple(plain.scenes.ids)).name} if "frames_dir" in known else {}
        for variant in variants(entry, context):
            if variant.keys() <= known.keys() and not ("shots" in variant and entry.extractor == "letter"):
                evaluation = Evaluation(name, context=context, **main, **place, **variant)
                prompts = [evaluation.prompt(item) for item in evaluation.items[:12]]
                text = json.dumps([[prompt.system, prompt.text, len(prompt.images)] for prompt in prompts])
                fields = evaluation.signature_fields()
                key = " ".join([fields["benchmark"], fields["prompt"], context, *map(str, variant.values())])
                found[key] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return found


if __name__ == "__main__":
    os.environ["SPATIAL_EVALS_OFFLINE"] = "1"
    for benchmark in asking_benchmarks():
        hashes = current(benchmark) | recorded(benchmark)
        (HERE / "prompts" / f"{benchmark}.json").write_text(
            json.dumps(hashes, indent=1, sort_keys=True) + "\n"
        )
