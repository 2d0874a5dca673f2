"""The start-up hook, in fresh interpreters. A stand-in for lm-eval keeps most of them quick."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from spatial_evals.extend.catalogues import load_catalogue
from spatial_evals.plugins.hosts.lm_eval.discovery import SHIPPED_TASKS

PRINT_PATHS = (
    "from lm_eval.tasks import TaskManager; print(*TaskManager(include_path={!r}).paths or [], sep='\\n')"
)
MANAGER = """
class TaskManager:
    def __init__(self, verbosity=None, include_path=None):
        self.paths = include_path
"""
REGISTRY = """
class model_registry:
    def register(name, target): pass
"""


@pytest.fixture
def python(tmp_path):
    package = tmp_path / "lm_eval"
    for name, text in {"__init__": "", "tasks": MANAGER, "models": "", "api/registry": REGISTRY}.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / f"{name}.py").write_text(text)

    def run(script, manager=MANAGER, **variables):
        (package / "tasks.py").write_text(manager)
        environment = os.environ | {"PYTHONPATH": str(tmp_path)} | variables
        done = subprocess.run(
            [sys.executable, "-B", "-c", script], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_every_task_of_the_catalogue_is_listed():
    from lm_eval.tasks import TaskManager

    names = {name for entry in load_catalogue().benchmarks.values() for name in entry.task_names}
    manager = TaskManager(include_defaults=False)
    assert set(manager.all_tasks) == names | {"spatial_core", "spatial_qa", "spatial_grounding"}


def test_start_up_imports_one_module(python):
    done = python(
        "import sys; print(*[name for name in sys.modules if 'spatial' in name or 'lm_eval' in name])"
    )
    assert done.stdout.split() == ["_spatial_evals_boot"]


@pytest.mark.slow
def test_our_folder_comes_before_the_users(python):
    paths = python(PRINT_PATHS.format("mine")).stdout.splitlines()
    assert (paths[0], paths[-1]) == (str(SHIPPED_TASKS.resolve()), "mine")


@pytest.mark.slow
def test_a_listed_folder_is_not_added_again(python):
    assert python(PRINT_PATHS.format(str(SHIPPED_TASKS))).stdout.count("hosts/lm_eval/tasks") == 1


@pytest.mark.slow
def test_the_off_switch_and_the_fallback(python):
    script = PRINT_PATHS.format(None)
    assert python(script, SPATIAL_EVALS_NO_HOOK="1").stdout.strip() == ""
    twice = "import spatial_evals; spatial_evals.register(); spatial_evals.register();"
    assert python(twice + script, SPATIAL_EVALS_NO_HOOK="1").stdout.count("hosts/lm_eval/tasks") == 1


@pytest.mark.slow
def test_a_probe_and_a_second_finder_do_no_harm(python):
    script = (
        "import sys, importlib.util, _spatial_evals_boot as boot; boot.install();"
        "assert sum(isinstance(finder, boot._Finder) for finder in sys.meta_path) == 1;"
        "sys.meta_path.insert(0, boot._Finder()); importlib.util.find_spec('lm_eval.tasks');"
    )
    assert python(script + PRINT_PATHS.format(None)).stdout.count("hosts/lm_eval/tasks") == 1


@pytest.mark.slow
def test_a_failure_is_one_line_and_lm_eval_goes_on(python):
    done = python("import lm_eval.tasks; print('still here')", manager="")
    assert done.stdout == "still here\n"
    assert len(done.stderr.splitlines()) == 1


def test_include_path_prints_a_folder_with_every_task(run):
    folder = Path(run("include-path").stdout.strip())
    assert {"sqa3d.yaml", "sqa3d_blind.yaml", "rooms.yaml"} <= {path.name for path in folder.iterdir()}


def test_lm_evals_own_models_stay_registered():
    from lm_eval.api.registry import model_registry
    from lm_eval.tasks import TaskManager  # noqa: F401

    assert {"hf", "local-chat-completions", "spatial/geometry"} <= set(model_registry.keys())
