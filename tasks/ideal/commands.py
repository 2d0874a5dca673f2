"""``spatial-evals ideal``."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spatial_evals.cli.arguments import PATH, EvaluationCommand, NumberRange, json_flag
from spatial_evals.cli.output import print_either, print_json, print_table, with_interval
from spatial_evals.errors import OptionError, SpatialEvalsError, warn_once
from spatial_evals.failures import failure, may_be_scored, no_score
from spatial_evals.files.writing import write_json
from spatial_evals.options import take
from spatial_evals.progress import tracked
from spatial_evals.signature import format_signature
from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES, MAX_PIXELS, PICTURE_FILE
from spatial_evals.tasks.ideal.perceptual.render_folder import SCENES_PER_TYPE

if TYPE_CHECKING:
    from spatial_evals.tasks.ideal.data.scene_set import StoredScene
    from spatial_evals.tasks.ideal.perceptual.blender import Blender

_COUNT = click.IntRange(min=1)
_per_type_flag = click.option(
    "--per-type", type=_COUNT, default=SCENES_PER_TYPE, show_default=True, help="Scenes of each room type."
)


@click.group()
def ideal() -> None:
    """IDEAL-Bench's perceptual protocol, and fresh scenes for it."""


@ideal.command()
@click.option("-o", "--output", type=PATH, required=True, help="The folder; give it to --data-dir later.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Another seed gives other rooms.")
@click.option(
    "--per-type",
    type=click.IntRange(1, 1000),
    default=10,
    show_default=True,
    help="Scenes of each room type.",
)
@json_flag
def generate(output: Path, seed: int, per_type: int, as_json: bool) -> None:
    """Write generated scenes in the IDEAL-Scenes format."""
    from spatial_evals.tasks.ideal.data.generated import INSTANCES_FILE, GeneratedScenes

    scenes = GeneratedScenes(seed, per_type, output)
    for scene in tracked(scenes.scenes, "Generating scenes"):
        scenes.write(scene, {*ANNOTATION_FILES, PICTURE_FILE, INSTANCES_FILE})
    text = f"Wrote {len(scenes.scenes):,} scenes to {output}. Use it as the data folder of ideal_bench."
    print_either(as_json, {"folder": output, "scenes": [scene.id for scene in scenes.scenes]}, text)


@ideal.command(cls=EvaluationCommand)
@click.argument("paths", metavar="PREDICTIONS...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the renders.")
@click.option("--model", "names", metavar="NAME", multiple=True, help="The models' names, in order. Repeats.")
@_per_type_flag
@click.option(
    "--renderer", type=click.Choice(["auto", "blender", "boxes"]), default="auto", show_default=True
)
@click.option("--blender", "program", metavar="PROGRAM", help="Blender, or a Python that has bpy.")
@click.option(
    "--timeout",
    type=NumberRange(0.001, 1e6),
    default=1800,
    show_default=True,
    help="Seconds per render.",
)
@click.option("--samples", type=click.IntRange(1, 1 << 16), help="Samples per pixel, instead of the file's.")
@click.option("--size", metavar="WxH", help="The picture's size, instead of the file's.")
@json_flag
def render(
    paths: Sequence[Path],
    output: Path,
    names: Sequence[str],
    per_type: int,
    renderer: str,
    program: str | None,
    timeout: float,
    samples: int | None,
    size: str | None,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Draw each model's predictions into their scenes. Finished renders are kept.

    Each path is one model's predictions, log or result file, or the authors' folder of several models.
    """
    from spatial_evals.tasks.ideal.perceptual import rendering

    pixels = _pixels(size) if size else None
    models = rendering.read_models(paths, names, options)
    scenes = rendering.choose_scenes(models, per_type)
    drawer = rendering.Renderer(_blender_for(scenes, renderer, program), timeout, samples, pixels)
    tally = rendering.render_all(models, scenes, drawer, output)
    document = {"renderer": drawer.setting, "models": list(models), "scenes": len(scenes), **asdict(tally)}
    heading = f"{len(scenes):,} scenes of {', '.join(models)} in {output}, drawn with {drawer.setting}:"
    counts = f"{tally.rendered:,} rendered, {tally.kept:,} kept, {len(tally.failures):,} failed"
    print_either(as_json, document, f"{heading}\n{counts}")
    if tally.failures:
        listed = "".join(f"\n  {failure}" for failure in tally.failures[:5])
        raise SpatialEvalsError(f"{len(tally.failures):,} renders failed. A rerun tries only those.{listed}")


def _pixels(size: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,5})[xX](\d{1,5})", size)
    if not found or not all(16 <= int(side) <= MAX_PIXELS for side in found.groups()):
        raise OptionError(f"Invalid --size {size!r}. Write it as 640x360, each side from 16 to {MAX_PIXELS}.")
    return int(found[1]), int(found[2])


def _blender_for(scenes: Sequence[StoredScene], renderer: str, program: str | None) -> Blender | None:
    from spatial_evals.tasks.ideal.perceptual.blender import HOW_TO_GET, Blender

    if renderer == "boxes":
        return None
    without_file = [scene for scene in scenes if not scene.owner.has_blend(scene)]
    blender = Blender.find(program)
    if blender and not without_file:
        return blender
    cause = f"{without_file[0].folder} has no scene.blend." if without_file else f"No Blender. {HOW_TO_GET}"
    if renderer == "blender" or program or (blender and len(without_file) < len(scenes)):
        raise OptionError(f"{cause} To draw boxes instead, use --renderer boxes.")
    warn_once(f"{cause} Boxes are drawn instead: a different setting from the paper's.")
    return None


@ideal.command()
@click.argument("folder", type=PATH)
@click.option(
    "--judge", metavar="PROVIDER/MODEL", required=True, help="The paper's is anthropic/claude-opus-4-7."
)
@click.option("--model", "names", metavar="NAME", multiple=True, help="Judge only these models. Repeats.")
@click.option(
    "--repeats", type=click.IntRange(1, 100), default=5, show_default=True, help="Requests per scene."
)
@_per_type_flag
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the candidates' order.")
@click.option("--judge-base-url", metavar="URL", help="The address of the judge's server.")
@click.option("--judge-args", metavar="NAME=VALUE,...", help="The judge's model arguments.")
@click.option("--judge-temperature", type=float, help="By default none is sent.")
@click.option("--judge-max-tokens", "max_tokens", type=_COUNT, default=1024, show_default=True)
@click.option("--judge-retries", type=int, default=2, show_default=True)
@click.option("--judge-timeout", type=float, help="Seconds allowed for one request.")
@click.option("--judge-concurrency", type=int, help="Requests at a time.")
@click.option("--keep-going", is_flag=True, help="Leave out the requests to the judge that fail.")
@click.option("-o", "--output", type=PATH, help="Write the table and every verdict as JSON.")
@json_flag
def judge(
    folder: Path,
    names: Sequence[str],
    repeats: int,
    per_type: int,
    seed: int,
    max_tokens: int,
    keep_going: bool,
    output: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Have a judge score and rank the renders in FOLDER: mean score, mean rank and Top-1."""
    from spatial_evals.judge.options import JudgeOptions
    from spatial_evals.tasks.ideal.perceptual import judging

    options = take(JudgeOptions, {name: value for name, value in flags.items() if value is not None})
    lineup, client = judging.line_up(folder, names, per_type), options.client()
    client.max_tokens = max_tokens
    rounds = judging.judge_rounds(lineup, client, repeats, seed)
    if failed := [one for one in rounds if one.error]:
        problem = f"{len(failed):,} of {len(rounds):,} requests to the judge failed"
        first = f"(first: {failed[0].scene_id}, {failed[0].error})"
        errors, answered = [failure("judge", one.error or "") for one in failed], len(rounds) - len(failed)
        if not answered or not (keep_going or may_be_scored(errors, answered)):
            rerun = "The judge must take images. Run the command again to ask what is left."
            raise no_score("The perceptual protocol", errors, answered, len(rounds), rerun)
        warn_once(f"{problem} and count for no model {first}. A rerun asks only those again.")
    table = judging.standings(lineup.models, rounds)
    fields = {
        "benchmark": "ideal_perceptual-v1",
        "renderer": lineup.renderer,
        "pictures": f"{len(lineup.pictures)}x{len(lineup.models)}-{lineup.digest}",
        "judge": options.describe(repeats=repeats, seed=seed),
        "prompt": f"reworded-v{judging.PROMPT_VERSION}",
    }
    document = {
        "signature": format_signature(fields),
        "renderer": lineup.renderer,
        "counts": {"scenes": len(lineup.pictures), "requests": len(rounds), "failed": len(failed)},
        "models": table,
    }
    if as_json:
        print_json(document)
    else:
        rows = [
            [name, *(cell for score in row.values() for cell in with_interval(score)), str(row["top1"].n)]
            for name, row in table.items()
        ]
        headers = [cell for name in ("mean score", "mean rank", "Top-1") for cell in (name, "95% interval")]
        print_table(["model", *headers, "n"], rows)
        click.echo(f"\nSignature: {document['signature']}")
    if output:
        verdicts = ({name: verdict._asdict() for name, verdict in one.verdicts.items()} for one in rounds)
        details = [asdict(one) | {"verdicts": plain} for one, plain in zip(rounds, verdicts, strict=True)]
        write_json(output, document | {"rounds": details})
