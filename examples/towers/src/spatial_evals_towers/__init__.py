"""The plugin's hooks. Classes are named as text, so they are imported only when a run uses them."""

from pathlib import Path

from spatial_evals import hookimpl


@hookimpl
def spatial_evals_catalogues() -> list[Path]:
    return [Path(__file__).with_name("catalogue.yaml")]


@hookimpl
def spatial_evals_scene_sources() -> dict[str, str]:
    return {"towers": "spatial_evals_towers.source:Towers"}


@hookimpl
def spatial_evals_contexts() -> dict[str, str]:
    return {"heights": "spatial_evals_towers.context:Heights"}


@hookimpl
def spatial_evals_metrics() -> dict[str, str]:
    return {"one_word": "spatial_evals_towers.metric:OneWord"}
