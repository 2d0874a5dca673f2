"""Opening a benchmark's scenes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from spatial_evals.data.catalogue import Entry
from spatial_evals.data.folder import DataFolder
from spatial_evals.errors import OptionError
from spatial_evals.records import Question
from spatial_evals.scene.proposals.options import ObjectOptions
from spatial_evals.scene.source import SceneSource
from spatial_evals.scene.store import Scenes


def open_scenes(
    sources: Mapping[str, SceneSource],
    options: ObjectOptions,
    data: DataFolder,
    entry: Entry | None = None,
    questions: Callable[[], Sequence[Question]] = tuple,
) -> Scenes:
    """The sources' scenes, with the objects that the options ask for."""
    true = Scenes(sources, entry, questions)
    if options.objects == "true" and not options.object_table:
        return true
    if not options.object_table and not all(source.has_proposals for source in sources.values()) and entry:
        raise OptionError(f"These scenes of {entry.name} have no ready-made proposals. Give object_table.")
    from spatial_evals.scene.proposals.source import OtherObjects  # these load the readers of meshes
    from spatial_evals.scene.proposals.store import ReplacedScenes

    return ReplacedScenes(OtherObjects(options, data, true), true)
