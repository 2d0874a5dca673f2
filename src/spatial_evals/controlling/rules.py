"""What a control does to an evaluation: which pairs it refuses, and what becomes of the items."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from spatial_evals.errors import ControlError, MissingDataError
from spatial_evals.extend import extensions
from spatial_evals.extend.benchmark import Benchmark
from spatial_evals.extend.context import Context
from spatial_evals.extend.control import Control
from spatial_evals.options import NO_CONTROL, Settings, choose
from spatial_evals.records import Item
from spatial_evals.report import Report
from spatial_evals.scene.handedness import names_axes


def control_name(settings: Settings, context: type[Context] | None) -> str | None:
    """The control that the option, or else the context, asks for."""
    asked, implied = settings.control, context.implied_control if context else None
    if asked == NO_CONTROL:
        return implied
    choose("control", asked, [NO_CONTROL, *extensions.component_names("controls")], "spatial-evals")
    if implied not in (None, asked):
        raise ControlError(
            f"The context {settings.context} already has the control {implied}, so it cannot take {asked}. "
            "Choose another context."
        )
    return asked


def refuse_misfit(control: Control, benchmark: Benchmark, context: Context | None) -> None:
    """Raise if the model could not be shown the control's scenes, or its answers not be scored in them."""
    name = benchmark.entry.name
    if context and context.implied_control:
        return
    if not benchmark.entry.scene_sources:
        raise ControlError(
            f"{name} cannot take the control {control.name}: it has no 3D scenes to change. "
            "Use the context blind as the control."
        )
    if context and (reason := context.refuses(control)):
        raise ControlError(
            f"The context {benchmark.settings.context} cannot take the control {control.name}: {reason}."
        )
    if control.rigid and benchmark.holds_coordinates:
        raise ControlError(
            f"{name} cannot take the control {control.name}: its questions or answers hold coordinates of "
            "the true room. Use the control scrambled or swapped."
        )


def controlled_items(control: Control, benchmark: Benchmark) -> dict[str, Item]:
    """By id, the items that qualify, with their references and true boxes as they are under the control."""
    kept: dict[str, Item] = {}
    move = cache(control.box)  # a scene's items share their candidates
    absent = set()
    for true_item in benchmark.items:
        if control.rigid and benchmark.holds_coordinates is None and names_axes(true_item):
            continue
        if (item := control.item(true_item)) is None:
            continue
        if control.alters and item.truth is not None:
            try:
                item = replace(item, truth=benchmark.moved_truth(item, partial(move, scene_id=item.scene_id)))
            except MissingDataError:  # without the scene, there is no telling where its boxes go
                absent.add(item.scene_id)
                continue
        kept[item.id] = item
    if not kept:
        control.scenes.require(absent)
        raise none_qualify(control, f"{benchmark.entry.name} {benchmark.settings.split}")
    return kept


def none_qualify(control: Control, among: str) -> ControlError:
    """The error for a split, or a part of it, of which the control keeps nothing."""
    return ControlError(
        f"The control {control.name} takes only {control.takes}, and {among} has none. "
        "Choose another control, or other items."
    )


def with_left_out(report: Report, control: Control | None, count: int, total: int) -> Report:
    """The report with the count of the split's items that the control left out, and the reason."""
    if control is None or not count:
        return report
    note = (
        f"The control {control.name} leaves out {count:,} of {total:,} items. It takes only {control.takes}."
    )
    return replace(report, counts={**report.counts, "left_out": count}, warnings=[note, *report.warnings])
