"""Writes docs/reference.md from the options and the docstrings. With --check it only compares."""

import ast
import inspect
import re
import sys
import textwrap
from itertools import pairwise, takewhile
from pathlib import Path
from pkgutil import resolve_name

import spatial_evals
from spatial_evals.cli.listing import option_records, spell
from spatial_evals.extend import extensions
from spatial_evals.extend.catalogues import load_catalogue

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
# Public besides spatial_evals.__all__.
PATHS = [
    "spatial_evals.SpatialMetric",
    "spatial_evals.results.save_result",
    "spatial_evals.scoring.load_report",
    "spatial_evals.scoring.load_run",
    "spatial_evals.scene.rooms.generate_room",
    "spatial_evals.scene.rooms.mesh.room_mesh",
    "spatial_evals.scene.formats.geometry_files.read_geometry",
    *(
        f"spatial_evals.scene.render.{name}"
        for name in ("Box", "Camera", "cached_picture", "draw", "draw_boxes", "draw_wireframes")
    ),
]
# What is listed binds every later release, so a member is listed only by choice.
LISTED = {
    "Request": "id prompt question scene points camera",
    "Audit": "benchmark split model input metric items uses_scene conclusion ladder scores gains mirror_lift "
    "blind_share rendered_gap relative_over_pose rotation reports skipped twin_lift skills datasets "
    "uses_geometry stable reached to_dict save",
    "Report": "benchmark options signature_fields counts metrics breakdown warnings items model generation "
    "sent identity format without_reader signature usage exploring to_dict save",
    "Recipe": "parts fields differences",
    "Comparison": "metrics main_metric ranking contrasts breakdowns",
    "Accumulator": "ids missing_ids update merge reset compute report",
    "Reward": "dataset",
    "Evaluation": "options items_by_id items metrics headline check prepare prompt signature run score "
    "report submission",
    "Item": "question references truth hints group tags room skill id scene_id",
    "Question": "id scene_id text situation pose choices assets details subject",
    "Pose": "x y heading_deg frame",
    "Hints": "target_ids captions",
    "Asset": "key path",
    "Scene": "id objects alignment scan_center",
    "SceneObject": "id label center size rgb facing_deg lengths",
    "Geometry": "vertices colors faces",
    "Presentation": "text images",
    "Prompt": "text images system full_text",
    "Reply": "id content truncated judgement failure usage ending",
    "Failure": "kind words",
    "Prediction": "id status reply answer ranked judgement ok as_reply",
    "Run": "options asked replies model generation identity",
    "Benchmark": "options_model prompt_version fetches_on_demand holds_coordinates load prompt in_context "
    "instruction_for possible_answers right_replies as_asked example_text scorers items files "
    "missing_files scene_ids needs_true_ids scores_candidates selected askable moved_truth "
    "prepare prepare_scoring parse predict plan data_hash signature submission",
    "QuestionAnswering": "options family instruction",
    "Plan": "outlines chosen_ids room camera view_deg note",
    "Outline": "kind x y width depth label yaw_deg between",
    "Format": "benchmarks marks id id_parts scene question answer others protocol open matches read wordings "
    "fits renumber ignores convert own_items",
    "Row": "fields path place from_table error has value id text texts number integers nested",
    "SceneSource": "options_model whose has load without_objects listed geometry_key geometry fingerprint "
    "remedy",
    "Context": "options_model uses_scenes sends_images sends_points for_benchmark privileged needs_true_ids "
    "wording_version present points refuses check examine prepare describe signature",
    "Control": "options_model version alters rigid keeps_relations takes scene viewer geometry box candidate "
    "item check describe",
    "Options": "changed",
    "Shapes": "NOTHING PROMPT SELECTION SCORE ALL",
    "Metric": "name combine statistic higher_is_better scale meaning grades bounds trials reward mean",
    "Reason": "metrics name text",
    "Scorer": "metrics count_names always_shown statistics within counts warnings explain signature "
    "signature_of signature_from check wants_judgement judge",
    "ItemScorer": "measure",
    "MetricPlugin": "options_model",
    "LogReader": "patterns read_file read_json",
    "Log": "path benchmark options signature_fields model read_epochs generation unanswered notes damage "
    "report sent of_task of_report epochs warnings",
    "SpatialMetric": "ids reset update forward compute report",
    "scene.render.Box": "center size color label yaw_deg corners",
    "scene.render.Camera": "position axes focal size look_at from_pose project fitted moved",
}
# Each heading's options, as the classes that declare them.
OPTIONS = {
    "Every benchmark": "Settings",
    "Examples and caption metrics": "FewShotOptions QAOptions",
    "Scenes and objects": "ScanNetOptions ObjectOptions FolderOptions MeshOptions",
    "The scene graph": "SceneGraphOptions GraphOptions",
    "Rendered pictures": "Style PictureOptions OverviewOptions MultiViewOptions ChosenSideOptions",
    "Photographs and video": "FrameOptions ScanFrameOptions",
    "Points": "PointOptions",
    "Looking around": "WalkOptions",
    "The control noisy": "NoiseOptions",
    "The judge and the reader": "JudgeOptions GradingOptions ReaderOptions",
    "Twins": "TwinsOptions",
    "Probes": "ProbesOptions",
    "ScanReQA": "AbsoluteOptions",
    "Grounding": "BoxOptions",
    "Scan2Cap": "Scan2CapOptions",
    "Detection": "DetectionOptions",
    "IDEAL-Bench": "IdealOptions",
    "Single objects": "ImageOptions SingleObjectOptions",
}
INTRODUCTION = """# Reference

<!-- Derived from the source by .ci/reference.py. -->

The [options](#options) come first, and then the [Python names](#running-and-scoring), which are imported
from `spatial_evals`. All keep working in later releases. `spatial-evals COMMAND --help` lists a command's
flags.

## Options

These work [in both hosts, on the command line and in Python](running/hosts.md#options). The usual default
is in brackets. `spatial-evals list NAME` gives one benchmark's own options, defaults and choices.
"""
HOOK_MARK = "Marks a function of a plugin as one of the [hooks](extending.md#hooks)."
undocumented = []


def prose(text, one_line=False):
    text = inspect.cleandoc(text or "").replace("``", "`")
    return " ".join(text.split()) if one_line else text


def call(node):
    arguments = re.sub(r"^(self|cls)(, |$)(/, )?", "", ast.unparse(node.args))
    return f"({arguments})" + (f" -> {ast.unparse(node.returns)}" if node.returns else "")


def is_listed(name, member):
    return member in LISTED.get(name, "").split()


def members(name, thing, node, lines):
    """A line for each public field, property and method that the class itself defines."""
    for part, following in pairwise([*node.body, None]):
        if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef) and is_listed(name, part.name):
            is_property = any("property" in ast.unparse(mark) for mark in part.decorator_list)
            inherited = (
                vars(base).get(part.name) for base in thing.__mro__ if "spatial_evals" in base.__module__
            )
            about = next((member.__doc__ for member in inherited if member and member.__doc__), None)
            undocumented.extend([] if about else [f"{name}.{part.name}"])
            yield f"- `{part.name}{'' if is_property else call(part)}`: {prose(about, True)}"
        elif isinstance(part, ast.AnnAssign | ast.Assign):
            field = ast.unparse(part.target if isinstance(part, ast.AnnAssign) else part.targets[0])
            kind = f": {ast.unparse(part.annotation)}" if isinstance(part, ast.AnnAssign) else ""
            comment = lines[part.end_lineno - 1].partition("  # ")[2]
            about = following.value.value if isinstance(following, ast.Expr) else comment
            if is_listed(name, field):
                yield f"- `{field}{kind}`" + (f": {prose(about, True)}" if about else "")


def section(path):
    thing, name = resolve_name(path), path.removeprefix("spatial_evals.")
    if name == "hookimpl":
        return f"### `{name}`\n\n{HOOK_MARK}\n"
    source = textwrap.dedent(inspect.getsource(inspect.unwrap(thing)))
    node = ast.parse(source).body[0]
    undocumented.extend([] if ast.get_docstring(node) else [name])
    if isinstance(node, ast.ClassDef):
        # What a class inherits from a base that is not public is listed as its own.
        hidden = takewhile(lambda base: base.__name__ not in spatial_evals.__all__, thing.__mro__[1:])
        ours = [base for base in hidden if base.__module__.startswith("spatial_evals")]
        source = "".join(map(inspect.getsource, [*reversed(ours), thing]))
        parts = [part for one in ast.parse(source).body for part in one.body]
        about, node = ast.get_docstring(node), ast.ClassDef(node.name, [], [], parts, [])
        own = [part for part in node.body if getattr(part, "name", "") == "__init__"]
        bases = ", ".join(base.__name__ for base in thing.__bases__ if base.__name__ in spatial_evals.__all__)
        head = f"class {node.name}" + (call(own[0]) if own else f"({bases})" if bases else "")
        listed = "\n".join(members(name, thing, node, source.splitlines()))
    else:
        head, about, listed = f"{node.name}{call(node)}", ast.get_docstring(node), ""
    parts = [f"### `{name}`", f"```python\n{head}\n```", prose(about), listed]
    return "\n\n".join(filter(None, parts)) + "\n"


def declared_options():
    """The options that each class declares itself, over all built-in benchmarks, contexts and controls."""
    models = {control.options_model for control in extensions.working("controls").values()}
    for entry in load_catalogue().benchmarks.values():
        for context in (*entry.contexts, "external"):
            models |= set(map(type, spatial_evals.Evaluation(entry.name, context=context).option_sets))
    classes = {base for model in models for base in model.__mro__ if issubclass(base, spatial_evals.Options)}
    found = {}
    for one in classes:
        records = option_records(one.model_construct())
        # An excluded field only reads another class's option.
        names = [name for name, field in one.model_fields.items() if not field.exclude]
        if own := {name: records[name] for name in inspect.get_annotations(one) if name in names}:
            found[one.__name__] = own
    return found


def option_sections():
    declared = declared_options()
    for title, classes in OPTIONS.items():
        lines = []
        for name, option in (pair for one in classes.split() for pair in declared.pop(one).items()):
            default = f" (`{spelled}`)" if (spelled := spell(option["default"])) else ""
            values = ", ".join(f"`{value}`" for value in option["values"])
            lines.append(f"- `{name}`{default}: {option['description']}{values and f' One of {values}.'}\n")
        yield f"### {title}\n\n{''.join(lines)}"
    if declared:
        sys.exit(f"These classes of options have no heading: {', '.join(declared)}")


def main():
    parts = [INTRODUCTION, *option_sections()]
    groups = {
        title: [f"spatial_evals.{name}" for name in names] for title, names in spatial_evals._API.items()
    }
    for title, paths in (groups | {"Under longer paths": PATHS}).items():
        parts += [f"## {title}\n", *map(section, paths)]
    if undocumented:
        sys.exit(f"These public names have no docstring: {', '.join(undocumented)}")
    if "--check" not in sys.argv:
        PAGE.write_text("\n".join(parts))
    elif PAGE.read_text() != "\n".join(parts):
        sys.exit("docs/reference.md is out of date. Run .ci/reference.py.")


if __name__ == "__main__":
    main()
