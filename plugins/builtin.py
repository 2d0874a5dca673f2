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
        vsi="vsi:VSIBoxes",
    )


@hookimpl
def spatial_evals_controls() -> dict[str, str]:
    return _within(
        "controls",
        swapped="swapped:Swapped",
        scrambled="scrambled:Scrambled",
        mirrored="rigid:Mirrored",
        turned="rigid:Turned",
        noisy="noisy:Noisy",
    )


@hookimpl
def spatial_evals_contexts() -> dict[str, str]:
    return _within(
        "contexts",
        graph="graph:Graph",
        blind="blind:Blind",
        bev="rendered:BirdsEye",
        multiview="rendered:MultiView",
        ego="rendered:Ego",
        his="rendered:ChosenSide",
        explore="exploring:Explore",
        tour="exploring:Tour",
        points="points:Points",
        image="image:OwnImage",
        frames="scan_frames:ScanFrames",
    )


@hookimpl
def spatial_evals_metrics() -> dict[str, str]:
    return _within("metrics", judge="judge:Judge")


@hookimpl
def spatial_evals_baselines() -> dict[str, str]:
    return _within(
        "baselines",
        geometry="geometry:GeometryBaseline",
        prior="fitted:TextPrior",
        learned="fitted:LearnedBaseline",
    )


@hookimpl
def spatial_evals_log_readers() -> dict[str, str]:
    return _within("hosts", lm_eval="lm_eval.logs:LmEvalLogs", inspect="inspect.logs:InspectLogs")


@hookimpl
def spatial_evals_model_clients() -> dict[str, str]:
    return _within("hosts", judge="inspect.models:JudgeModel", runs="inspect.sets:run_set")


# By their headings in --help. The summaries stand here so that --help imports nothing.
_COMMANDS = {
    "Main commands": {
        "list": ("cli.listing:list_benchmarks", "List the benchmarks, or the options of one."),
        "fetch": ("cli.fetch:fetch", "Download a benchmark's questions or scenes."),
        "score": ("cli.score:score", "Score predictions or logs."),
        "report": ("cli.report:report", "Write a paper's table, a curve or an HTML page."),
        "diagnose": ("cli.diagnose:diagnose", "Say why a model fails."),
        "audit": ("cli.audit:audit", "Find out which spatial skills a model has."),
        "compare": ("cli.compare:compare", "Test the differences between results."),
    },
    "Before a run": {
        "check": ("cli.check:check", "Say what a run would cost, and what it lacks."),
        "show": ("cli.prompts:show", "Print one prompt as the model gets it."),
        "export": ("cli.prompts:export", "Write all prompts, for a model that runs elsewhere."),
        "render": ("cli.render:render", "Draw a scene, a mesh or a point cloud."),
        "include-path": (
            "plugins.hosts.lm_eval.discovery:print_task_folder",
            "Print our lm-eval task folder.",
        ),
    },
    "Published studies": {
        "real3dqa": ("tasks.qa.commands:real3dqa", "Real-3DQA: a model's drop from SQA3D."),
        "debias": ("plugins.studies.debias:debias", "Real-3DQA: list the items that need the scene."),
        "oracle": ("plugins.studies.oracle:oracle", "2D-Cheating: best-of-N over views."),
        "principles": ("plugins.studies.principles:principles", "2D-Cheating: have questions judged."),
        "correlate": ("plugins.studies.correlate:correlate", "2D-Cheating: check a metric against ratings."),
        "capture": ("plugins.studies.attention.capture:capture", "ScanReQA: record a model's attention."),
        "attention": ("plugins.studies.attention.commands:attention", "ScanReQA: plot that attention."),
        "logit-lens": ("plugins.studies.attention.commands:logit_lens", "ScanReQA: each layer's best token."),
        "ideal": ("tasks.ideal.commands:ideal", "IDEAL-Bench: generate, render and judge layouts."),
    },
}


@hookimpl
def spatial_evals_commands() -> dict[str, tuple[str, str, str]]:
    return {
        name: (f"spatial_evals.{target}", summary, heading)
        for heading, commands in _COMMANDS.items()
        for name, (target, summary) in commands.items()
    }
