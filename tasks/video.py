"""VSI-Bench and ReVSI: questions about the space that a video walks through."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from spatial_evals.errors import OptionError, warn_once
from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.context import Context
from spatial_evals.extend.format import Format
from spatial_evals.files.rows import Row, read_rows
from spatial_evals.options import EXTERNAL
from spatial_evals.records import Asset, Item, Presentation, Prompt, Question
from spatial_evals.runs.formats.general import Harness
from spatial_evals.scorers.answers import extraction
from spatial_evals.scorers.metric import Scorer
from spatial_evals.scorers.qa import video as video_qa
from spatial_evals.tasks.columns import one_of

_PLAIN_NAME = re.compile(r"\w[\w.-]{0,200}")
_FROM_VIDEO = "Answer a question about the space shown in a video of an indoor scene."
_FROM_BOXES = (
    "Answer a question about an indoor scene. It is given as boxes around some of its objects, "
    "without its walls."
)
_SKILLS = {"room_size": "area"} | {
    w: w for w in ("counting", "distance", "size", "direction", "route", "order")
}


def _groups(**suffixes: str) -> dict[str, tuple[str, ...]]:
    """Each group's question types: its own name, or that name with each of its suffixes."""
    return {
        group: tuple(f"{group}_{suffix}" for suffix in listed.split()) or (group,)
        for group, listed in suffixes.items()
    }


def _name(row: Row, column: str) -> str:
    if not _PLAIN_NAME.fullmatch(name := row.id(column)):
        raise row.error(f"{column} is part of a video's path and must be a plain name, but is {name[:60]!r}.")
    return name


class VSIBench(Benchmark):
    groups: ClassVar[Mapping[str, tuple[str, ...]]] = _groups(
        object_counting="",
        object_abs_distance="",
        object_size_estimation="",
        room_size_estimation="",
        object_rel_distance="",
        object_rel_direction="easy medium hard",
        route_planning="",
        obj_appearance_order="",
    )
    rules: ClassVar[Mapping[str, video_qa.Rules]] = {
        "vsibench": video_qa.AUTHORS,
        "torchmetrics_ext": video_qa.TORCHMETRICS_EXT,
        "lmms_eval": video_qa.LMMS_EVAL_VSIBENCH,
    }
    scene_column: ClassVar[str] = "scene_name"

    def video_folder(self, row: Row) -> str:
        return _name(row, "dataset")

    @cached_property
    def _context(self) -> type[Context] | None:
        name = self.settings.context
        return None if name == EXTERNAL else extensions.component("contexts", name).for_benchmark(self.entry)

    @property
    def _shows_boxes(self) -> bool:
        return bool(self.entry.privileged_scenes and self._context and self._context.uses_scenes)

    @property
    def _box_files(self) -> list[str]:
        return [name for source in self.scenes.sources.values() for name in source.files if self._shows_boxes]

    @property
    def missing_files(self) -> list[str]:
        return super().missing_files + [name for name in self._box_files if not self.data.find(name)]

    def load(self) -> list[Item]:
        group_of = {kind: group for group, kinds in self.groups.items() for kind in kinds}
        self._videos: dict[str, Asset] = {}  # by the name in the hub's repository
        items = []
        for row in read_rows(self.files()[0]):
            kind, scene_id = one_of(row, "question_type", group_of), _name(row, self.scene_column)
            choices: tuple[str, ...] = ()
            if group_of[kind] in video_qa.NUMERIC_GROUPS:
                row.number("ground_truth")
            else:
                choices = row.texts("options")
            video = self._video(f"{self.video_folder(row)}/{scene_id}.mp4")
            question = Question(
                row.id("id"), scene_id, row.text("question"), choices=choices, assets={"video": video}
            )
            tags = {"type": kind} | ({"dataset": row.id("dataset")} if self._shows_boxes else {})
            skill = next((skill for word, skill in _SKILLS.items() if word in kind), None)
            items.append(Item(question, (row.id("ground_truth"),), tags=tags, skill=skill))
        return items

    @property
    def _asked_groups(self) -> Mapping[str, tuple[str, ...]]:
        return {name: self.groups[name] for name in video_qa.BOX_GROUPS} if self._shows_boxes else self.groups

    def askable(self, items: Sequence[Item]) -> Sequence[Item]:
        kinds = {kind for kinds in self._asked_groups.values() for kind in kinds}
        if others := Counter(item.tags["type"] for item in items if item.tags["type"] not in kinds):
            listed = ", ".join(f"{kind} ({count:,})" for kind, count in sorted(others.items()))
            problem = f"Boxes cannot answer these types: {listed}."
            if others.total() == len(items):
                raise OptionError(f"{problem} Choose other items, or the context frames.")
            warn_once(f"{problem} They are left out, so this run has no overall score.")
        return [item for item in items if item.tags["type"] in kinds]

    def _video(self, name: str) -> Asset:
        if name not in self._videos:
            self._videos[name] = Asset(
                str(self.data.root / self.entry.name / name), partial(self._path, name)
            )
        return self._videos[name]

    def _path(self, name: str) -> Path:
        self._fetch([self._videos[name]])
        return Path(self._videos[name].key)

    def _fetch(self, videos: Sequence[Asset]) -> None:
        if absent := {video.key for video in videos if not Path(video.key).is_file()}:
            from spatial_evals.data.hub_archives import fetch_files

            needed = [name for name, video in self._videos.items() if video.key in absent]
            repository = self.data.repository(self.entry.settings["videos"])
            fetch_files(repository, needed, self.data.root / self.entry.name)

    def prepare(self, items: Sequence[Item]) -> None:
        for name in self._box_files:
            self.data.require(name)
        if self._context and self._context.sends_images and not self._shows_boxes:
            self._fetch([item.question.assets["video"] for item in items])

    def prompt(self, question: Question, scene: Presentation) -> Prompt:
        opening = _FROM_BOXES if self._shows_boxes else _FROM_VIDEO
        if not scene.text and not scene.images:
            opening += " The video is not shown, so give the most likely answer."
        if question.choices:
            ending = ["Options:", *question.choices, "Reply with the letter of the right option alone."]
        else:
            ending = ["Reply with a number alone, in digits and without a unit."]
        asking = "\n".join([f"Question: {question.text}", *ending])
        return Prompt("\n\n".join(filter(None, [opening, scene.text, asking])), scene.images)

    def parse(self, content: Any, item: Item) -> Any:
        if isinstance(content, str) and self.settings.extract == "answer":
            return extraction.extract("number", content, item.question.choices, item.question.text)
        return super().parse(content, item)

    def scorers(self) -> list[Scorer]:
        rules = self.rules[self.settings.protocol]
        means = [] if self._shows_boxes else [video_qa.OVERALL]
        means += [video_qa.BOX_TYPES] if self.entry.privileged_scenes else []
        return [video_qa.VideoQAScorer(self._asked_groups, rules, self.settings.credit_blanks, means)]


class ReVSI(VSIBench):
    groups = _groups(
        object_counting="single multiple",
        object_abs_distance="",
        object_size_estimation="",
        room_size_estimation="single multiple",
        object_rel_distance="closest farthest",
        object_rel_direction="forward_easy backward_easy forward_hard backward_hard",
        route_planning="",
    )
    rules: ClassVar[Mapping[str, video_qa.Rules]] = {
        "revsi": video_qa.AUTHORS,
        "torchmetrics_ext": video_qa.TORCHMETRICS_EXT,
        "lmms_eval": video_qa.AUTHORS,
    }
    scene_column = "scene_id"

    def video_folder(self, row: Row) -> str:
        return f"{_name(row, 'num_frames')}_frame"


class LmmsEval(Harness):
    benchmarks = "vsibench"  # for ReVSI, it follows the authors
    tool, protocol = "lmms-eval (the original, not the benchmark authors' fork)", "lmms_eval"


def spatial_evals_formats() -> dict[str, type[Format]]:
    return {"lmms-eval": LmmsEval}
