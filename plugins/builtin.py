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


# The summaries stand here so that --help imports nothing.
_COMMANDS = {
    "list": ("cli.listing:list_benchmarks", "List the benchmarks, their contexts and whether data is ready."),
    "fetch": ("cli.fetch:fetch", "Download annotations or scenes."),
    "check": ("cli.check:check", "Name everything that a run would lack."),
    "show": ("cli.prompts:show", "Print one prompt exactly as the model gets it."),
    "export": ("cli.prompts:export", "Write all prompts for a model outside the hosts."),
    "render": ("cli.render:render", "Draw a scene, a mesh or a point cloud."),
    "score": ("cli.score:score", "Score prediction files or host logs."),
    "compare": ("cli.compare:compare", "Paired differences between results, or a leaderboard."),
    "diagnose": ("cli.diagnose:diagnose", "Say why a model fails, or where two differ."),
    "audit": ("cli.audit:audit", "Find out whether a model uses the 3D scene."),
    "debias": ("plugins.studies.debias:debias", "List the items that need the scene."),
    "oracle": ("plugins.studies.oracle:oracle", "Best-of-N over views, with its controls."),
    "principles": (
        "plugins.studies.principles:principles",
        "Have a judge model audit a benchmark's questions.",
    ),
    "correlate": (
        "plugins.studies.correlate:correlate",
        "Rank correlation between a metric and your ratings.",
    ),
    "report": ("cli.report:report", "Write an HTML report, or Markdown, CSV or LaTeX tables."),
    "ideal": ("tasks.ideal.commands:ideal", "IDEAL-Bench's perceptual protocol, and fresh scenes for it."),
    "real3dqa": ("tasks.qa.commands:real3dqa", "Set a model's SQA3D result beside its Real-3DQA subset."),
    "attention": (
        "plugins.studies.attention.commands:attention",
        "Attention to sink and target tokens, layer by layer.",
    ),
    "logit-lens": (
        "plugins.studies.attention.commands:logit_lens",
        "The best token at each layer and position.",
    ),
    "capture": (
        "plugins.studies.attention.capture:capture",
        "Record a Hugging Face model's attention on scene graphs.",
    ),
    "include-path": (
        "plugins.hosts.lm_eval.discovery:print_task_folder",
        "Print the task folder for lm-eval's --include_path.",
    ),
}


@hookimpl
def spatial_evals_commands() -> dict[str, tuple[str, str]]:
    return {name: (f"spatial_evals.{target}", summary) for name, (target, summary) in _COMMANDS.items()}
