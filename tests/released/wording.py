"""Each prompt's wording under its version. ``python wording.py`` records new versions, and never old ones."""

import hashlib
import json
import os
from pathlib import Path

from spatial_evals import Evaluation
from spatial_evals.data.catalogue import load_catalogue

HERE = Path(__file__).parent
# A benchmark's invented data lies in the folder of the release that brought it.
DATA_FOLDERS = sorted(HERE.glob("*/data"))
VARIANTS = {"graph": [{}, {"viewer": "relative"}, {"format": "json"}], "blind": [{}, {"shots": 2}]}


def asking_benchmarks():
    entries = load_catalogue().benchmarks.values()
    return {e.name: e for e in entries if e.contexts and e.loader.startswith("spatial_evals.")}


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
        known = Evaluation(name, context=context, **main).option_fields
        for variant in VARIANTS.get(context, [{}]):
            if variant.keys() <= known.keys() and not ("shots" in variant and entry.extractor == "letter"):
                evaluation = Evaluation(name, context=context, **main, **variant)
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
