"""The cost of `spatial-evals score ideal_bench` on 1,000 scenes, as a whole process, intervals included.

    python benchmarks/ideal_bench.py [SCENES]

SCENES is a folder of <room_type>/<scene_id>/, whose scenes are copied until there are 1,000. By default
they are generated. Each reply is the whole room's ground truth with noise. The authors' scorer is on no
package registry, so there is no peer.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from measure import measure

from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES
from spatial_evals.tasks.ideal.data.generated import GeneratedScenes

SCENES = 1000


def generated_folders(root: Path) -> list[Path]:
    scenes = GeneratedScenes(0, 2, root)
    scenes.provide(scenes.scenes, ANNOTATION_FILES)
    return [scene.folder for scene in scenes.scenes]


def noisy_prediction(folder: Path, noise: random.Random) -> dict:
    scene = json.loads((folder / "GT.json").read_text())["scene"]
    for one in scene["objects"]:
        one["position"] = [round(value + noise.gauss(0, 0.2), 2) for value in one["position"]]
    return {"scene": scene}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=3)
    arguments, noise = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        data, saved, replies = Path(scratch, "data"), Path(scratch, "saved"), Path(scratch, "replies.jsonl")
        if arguments.scenes:
            sources = sorted(path.parent for path in arguments.scenes.glob("*/*/GT.json"))
        else:
            sources = generated_folders(Path(scratch, "generated"))
        with replies.open("w") as file:
            for number in range(SCENES):
                source = sources[number % len(sources)]
                place = Path(source.parent.name, f"{source.parent.name}_copy{number}")
                shutil.copytree(source, data / place, ignore=shutil.ignore_patterns("*.png", "*.blend"))
                text = json.dumps(noisy_prediction(source, noise), indent=2)
                (saved / place).mkdir(parents=True)
                (saved / place / "model.json").write_text(text)
                print(json.dumps({"id": place.name, "prediction": f"```json\n{text}\n```"}), file=file)
        print(f"{SCENES:,} scenes")
        for label, path in (("replies as text", replies), ("the authors' folder", saved)):
            command = [
                sys.executable,
                "-m",
                "spatial_evals",
                "score",
                "ideal_bench",
                path,
                "--data-dir",
                data,
            ]
            cost = measure([*command, "--json"], repeats=arguments.repeats)
            overall = json.loads(cost.output)["metrics"]["overall"]
            print(f"{label:20} {cost}   overall {overall['value']:.2f} +- {overall['stderr']:.2f}")


if __name__ == "__main__":
    main()
