"""probes: the exact, four-heading questions of ``rooms``, asked about real scenes."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import chain, islice, zip_longest
from typing import Annotated, Literal

from pydantic import Field

from spatial_evals.data.offline import NotFetchedError
from spatial_evals.errors import InputError, OptionError, examples, warn_once
from spatial_evals.options import Shapes
from spatial_evals.records import Item, Scene
from spatial_evals.scene.rooms import Piece
from spatial_evals.scene.rooms.dice import Dice
from spatial_evals.scene.rooms.standpoint import Standpoint, standpoints
from spatial_evals.scene.store import Scenes
from spatial_evals.scorers.qa.rotation import HEADINGS
from spatial_evals.signature import short_hash
from spatial_evals.tasks.generated.four_headings import FourHeadings, four_items
from spatial_evals.tasks.generated.questions import TYPES
from spatial_evals.tasks.generated.scan_site import ScanSite
from spatial_evals.tasks.qa.base import FewShotOptions

# The 137 scans of ScanQA val and of SQA3D val and test. Listed, so that `probes` needs no annotations.
_ROOMS = """
11 15 19 25 30 46 50 63 64 77 81 84 86 88 95 100 131 139 144 146 149 153 164 169 187 193 196 203 207 208 217
221 222 231 246 249 251 256 257 277 278 300 304 307 314 316 328 329 334 338 342 343 351 353 354 355 356 357
377 378 382 389 406 412 414 423 426 427 430 432 435 441 458 462 474 488 490 494 496 500 518 527 535 549 550
552 553 558 559 565 568 574 575 578 580 583 591 593 595 598 599 606 607 608 609 616 618 621 629 633 643 644
645 648 651 652 653 655 658 663 664 665 670 671 678 685 686 689 690 693 695 696 697 699 700 702 704
"""
DEFAULT_SCANS = tuple(f"scene{int(room):04}_00" for room in _ROOMS.split())
_TYPES = [name for name in TYPES if name != "colour"]
_TRIES = 400  # places tried in each scene
_APART = 1.0  # metres along x or y, between two questions of one type about the same things


def own_scene_ids(scenes: Scenes, benchmark: str) -> list[str] | None:
    """All the scenes in a place that the user named, if they named one."""
    lists = {name: ids for name, source in scenes.sources.items() if (ids := source.listed()) is not None}
    if not lists:
        return None
    if len(lists) > 1:
        raise OptionError(f"{benchmark} takes its scenes from one place. Give scenes_dir or object_table.")
    ((name, ids),) = lists.items()
    if not ids:
        raise InputError(f"{benchmark} finds no scene there. {scenes.sources[name].remedy()}")
    return ids


def with_scene_tags(items: Sequence[Item], scenes: Scenes) -> list[Item]:
    """The items with what their scenes' sources break scores down by, such as the data set."""
    tags = cache(lambda scene_id: scenes.source(scene_id).tags(scene_id))
    return [replace(item, tags={**item.tags, **tags(item.room or item.scene_id)}) for item in items]


class ProbesOptions(FewShotOptions):
    source: Annotated[Literal["scannet", "vsi"], Shapes.ALL] = Field(
        default="scannet", description="Whose scenes: ScanNet's, or VSI-Bench's boxes of three data sets."
    )


class Probes(FourHeadings):
    """The questions follow from the seed and the scenes' true objects, whatever a model is then shown."""

    options_model = ProbesOptions
    options: ProbesOptions  # type: ignore[assignment]

    @cached_property
    def _own_ids(self) -> list[str] | None:
        return own_scene_ids(self.scenes, "probes")

    @property
    def _truth(self) -> Scenes:
        """A user's table is the truth about its scenes, unless it holds a detector's proposals."""
        is_own = self.scenes.replaced and self.scenes.sources["object_table"].listed() is not None
        return self.scenes.for_making_questions() if is_own else self.scenes.with_true_objects

    @property
    def scene_ids(self) -> Sequence[str]:
        return DEFAULT_SCANS if self._own_ids is None else self._own_ids

    def load(self) -> Sequence[Item]:
        if missing := [scene_id for scene_id in self.scene_ids if not self._truth.has(scene_id)]:
            raise NotFetchedError(
                f"probes makes its questions from {len(self.scene_ids)} ScanNet scenes, and lacks "
                f"{len(missing)}: {examples(missing)}. If you accept ScanNet's terms of use, run "
                "`spatial-evals fetch probes scenes --accept-scannet-terms`. Or name your ScanNet download "
                "with the option scannet_dir, or scenes of your own with scenes_dir."
            )
        scenes = tuple(map(self._truth.get, self.scene_ids))
        items = _generate(scenes, self.settings.seed, self.settings.split, self.groups_wanted)
        if not items:
            raise InputError(
                f"probes can ask nothing about {examples(self.scene_ids)}. A scene needs a free place among "
                "its boxes, and a thing of 0.3 to 2.6 m whose plain label, such as desk, fits nothing else "
                "there. Check that the boxes are labelled, and in metres with z up."
            )
        if len(items) < HEADINGS * self.groups_wanted:
            warn_once(f"These scenes allow only {len(items):,} different probes. Add scenes to get more.")
        return with_scene_tags(items, self._truth)

    def signature(self) -> dict[str, str]:
        if source := self.options.changed().get("source"):
            return super().signature() | {"source": source}
        own = {} if self._own_ids is None else {"own_scenes": str(len(self._own_ids))}
        return super().signature() | own


@lru_cache(maxsize=4)
def _generate(scenes: tuple[Scene, ...], seed: int, split: str, groups: int) -> tuple[Item, ...]:
    """The types take turns, so that any limit gets a mix. One that runs out leaves its turns to the rest."""
    askers = Dice("probes", seed, split).shuffled(_Asker(scene, seed, split) for scene in scenes)
    # Each type starts at another scene, so that all scenes are used before any is used often.
    starts = {name: place * len(askers) // len(_TYPES) for place, name in enumerate(_TYPES)}
    streams = [_scene_by_scene(askers[start:] + askers[:start], name) for name, start in starts.items()]
    found = filter(None, chain.from_iterable(zip_longest(*streams)))
    return tuple(chain.from_iterable(islice(found, groups)))


def _scene_by_scene(askers: Sequence[_Asker], type_name: str) -> Iterator[list[Item]]:
    queue = deque(asker.groups(type_name) for asker in askers)
    while queue:
        stream = queue.popleft()
        if group := next(stream, None):
            queue.append(stream)
            yield group


class _Asker:
    """One scene's questions. Nothing is worked out until one is wanted."""

    def __init__(self, scene: Scene, seed: int, split: str):
        self._scene, self._seed, self._key = scene, seed, (seed, split, scene.id)

    @cached_property
    def _site(self) -> ScanSite:
        return ScanSite(self._scene)

    @cached_property
    def _views(self) -> list[Standpoint]:
        if not (self._site.names or self._site.repeated):
            return []
        return list(standpoints(self._site, Dice("places", *self._key), _TRIES))

    def groups(self, type_name: str) -> Iterator[list[Item]]:
        dice = Dice(type_name, *self._key)
        asked: dict[frozenset[Piece], list[Standpoint]] = {}
        for view in dice.shuffled(self._views):
            if not (puzzle := TYPES[type_name](view, dice)):
                continue
            earlier = asked.setdefault(frozenset(chain(*puzzle.targets)), [])
            if any(max(abs(view.x - other.x), abs(view.y - other.y)) < _APART for other in earlier):
                continue
            earlier.append(view)
            # The id hides the scan from a control's model, and fits no other question of any seed or scene.
            content = repr((self._key, view.x, view.y, view.heading_deg, puzzle.text, puzzle.answers))
            yield four_items(
                view,
                puzzle,
                dice,
                group=f"probe-{self._seed}-{short_hash([content])}",
                scene_id=self._scene.id,
                situation="I am standing in a room.",
                tags={"type": type_name},
                object_id=self._site.ids.__getitem__,
            )
