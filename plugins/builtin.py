"""The built-in plugin. It uses the same hooks as any other."""

from __future__ import annotations

from pathlib import Path

from spatial_evals.extend.hookspecs import hookimpl


def _within(package: str, **targets: str) -> dict[str, str]:
    return {name: f"spatial_evals.plugins.{package}.{target}" for name, target in targets.items()}


@hookimpl
def spatial_evals_catalogues() -> list[Path]:
    # One folder up from the real file is the checkout's root, or the installed package.
    return [Path(__file__).resolve().parents[1] / "registry.yaml"]


@hookimpl
def spatial_evals_scene_sources() -> dict[str, str]:
    return _within(
        "sources",
        scannet="scannet:ScanNetFolder",
        table="object_table:ObjectTable",
        rooms="rooms:GeneratedRooms",
        folder="folder:SceneFolder",
    )


@hookimpl
def spatial_evals_contexts() -> dict[str, str]:
    return _within(
        "contexts",
        graph="graph:Graph",
        blind="blind:Blind",
        swapped="graph:Swapped",
        bev="rendered:BirdsEye",
        multiview="rendered:MultiView",
        ego="rendered:Ego",
        his="rendered:ChosenSide",
        image="image:OwnImage",
        frames="frames:VideoFrames",
    )


@hookimpl
def spatial_evals_metrics() -> dict[str, str]:
    return _within("metrics", judge="judge:Judge")


@hookimpl
def spatial_evals_baselines() -> dict[str, str]:
    return _within("baselines", geometry="geometry:GeometryBaseline", prior="prior:TextPrior")
