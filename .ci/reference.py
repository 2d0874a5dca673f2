"""Writes docs/reference.md from the docstrings of every public name. With --check it only compares."""

import ast
import inspect
import json
import re
import sys
import textwrap
from itertools import pairwise, takewhile
from pathlib import Path
from pkgutil import resolve_name

from pydantic import BaseModel

import spatial_evals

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
# What is listed binds every later release, so a member is listed only by choice: here, or in a release.
CHOSEN = {
    "Audit": "twin_lift skills datasets",
    "Benchmark": "possible_answers right_replies",
    "Comparison": "metrics main_metric ranking contrasts breakdowns",
    "Control": "candidate",
    "Evaluation": "recipe",
    "Failure": "kind words",
    "Format": "benchmarks marks id id_parts scene question answer others protocol open matches read "
    "wordings fits renumber ignores convert own_items",
    "Item": "room skill",
    "Metric": "bounds trials reward",
    "Prediction": "as_reply",
    "QuestionAnswering": "options",
    "Recipe": "parts fields differences",
    "Reply": "failure usage ending",
    "Report": "identity format without_reader usage exploring",
    "Reward": "dataset",
    "SceneObject": "lengths",
    "Request": "camera",
    "Run": "identity",
}
RELEASED = {
    f"{path.replace(':', '.').removeprefix('spatial_evals.')}.{member}"
    for file in PAGE.parents[1].glob("tests/released/*/surface.json")
    for path, members in json.loads(file.read_text())["names"].items()
    for member in members
}
HOOK_MARK = "Marks a function of a plugin as one of the [hooks](extending.md#hooks)."
undocumented = []


def prose(text, one_line=False):
    text = inspect.cleandoc(text or "").replace("``", "`")
    return " ".join(text.split()) if one_line else text


def call(node):
    arguments = re.sub(r"^(self|cls)(, |$)(/, )?", "", ast.unparse(node.args))
    return f"({arguments})" + (f" -> {ast.unparse(node.returns)}" if node.returns else "")


def is_listed(name, member):
    return f"{name}.{member}" in RELEASED or member in CHOSEN.get(name, "").split()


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
            if is_listed(name, field) or (
                issubclass(thing, BaseModel) and not field.startswith(("_", "model_"))
            ):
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


def main():
    parts = ["# Python reference\n\n<!-- Derived from the docstrings by .ci/reference.py. -->\n"]
    parts.append("Each name is imported from `spatial_evals`, and keeps working in every later release.\n")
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
