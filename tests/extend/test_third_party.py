"""The example plugin, and broken ones, as installed distributions in fresh interpreters."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.results import rooms_items

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
EXAMPLE = TESTS.parent / "examples" / "towers" / "src"

BOTH_HOSTS = """
import json, re
from support.hosts import run_inspect, run_lm_eval
from support.servers import ChatServer

def highest(request):
    heights = re.findall(r"(\\w+): ([\\d.]+) cm", request.text)
    return max(heights, key=lambda pair: float(pair[1]))[0]

with ChatServer(highest) as server:
    runs = [run_lm_eval("towers_heights", server, unit="cm")]
    runs += [run_inspect("towers", server, context="heights", unit="cm")]
print(json.dumps([[run.metrics["accuracy"], run.metrics["one_word"], run.signature] for run in runs]))
"""
HOOK = "from spatial_evals import hookimpl\n@hookimpl\ndef "
BROKEN = {
    "crashes": "raise RuntimeError('no GPU')",
    "misspelt": HOOK + "spatial_evals_context(): return {}",
    "raises": HOOK + "spatial_evals_contexts(): return 1 / 0",
    "clashes": HOOK + "spatial_evals_contexts(): return {'graph': 'os:path'}",
    "lost_source": HOOK + "spatial_evals_scene_sources(): return {'lost': 'nowhere:Source'}",
    "bad_catalogue": HOOK + "spatial_evals_catalogues(): return [__file__]",
}
ANOTHER_HOST = """
import json
import click
from spatial_evals import Log, LogReader, Reply, hookimpl

class Careless(LogReader):
    def read_file(self, path):
        raise KeyError("header")

class Transcripts(LogReader):
    patterns = ("*.transcript",)

    def read_file(self, path):
        if path.suffix != ".transcript":
            return []
        options, *pairs = map(json.loads, path.read_text().splitlines())
        return [Log(path, "rooms", options, {}, "mine", lambda: [[Reply(*pair) for pair in pairs]])]

@click.command()
def greet():
    click.echo("hello")

@hookimpl
def spatial_evals_log_readers():
    return {"careless": Careless, "transcripts": "another_host:Transcripts"}

@hookimpl
def spatial_evals_commands():
    return {"greet": (greet, "Say hello."), "bare": greet, "score": (greet, "Taken.")}
"""


@pytest.fixture
def site(tmp_path):
    def install(name, module):
        metadata = tmp_path / f"{name}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[spatial_evals]\n{name} = {module}\n")

    def python(*arguments, **variables):
        path = os.pathsep.join(map(str, [tmp_path, EXAMPLE, TESTS, *filter(None, [os.getenv("PYTHONPATH")])]))
        environment = os.environ | {"PYTHONPATH": path} | variables
        done = subprocess.run(
            [sys.executable, "-B", *arguments], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    install("towers", "spatial_evals_towers")
    return install, python


def test_the_example_runs_in_both_hosts(site):
    _, python = site
    in_lm_eval, in_inspect = json.loads(python("-c", BOTH_HOSTS).stdout.splitlines()[-1])
    assert in_lm_eval == in_inspect
    assert in_lm_eval[:2] == [100, 100]
    assert "heights(unit=cm)" in in_lm_eval[2]


def test_broken_plugins_are_named_and_the_rest_keeps_working(site, tmp_path):
    install, python = site
    for name, source in BROKEN.items():
        (tmp_path / f"{name}.py").write_text(source)
        install(name, name)
    fragment = tmp_path / "fragment.yaml"
    fragment.write_text(
        "benchmarks: {rooms_blind: {splits: {test: {}}}}\nextend: {rooms: {scene_sources: [lost]}}"
    )
    done = python("-m", "spatial_evals", "list", "--json", SPATIAL_EVALS_CATALOGUE=str(fragment))
    listed = {record["name"]: record for record in json.loads(done.stdout)["benchmarks"]}
    assert listed["towers"]["ready"] and listed["rooms"]["ready"]
    assert "heights" in listed["rooms"]["contexts"]
    for name in [*BROKEN, "'rooms_blind' is taken"]:
        assert name in done.stderr


def test_a_plugin_adds_a_log_reader_and_a_command(site, tmp_path):
    install, python = site
    (tmp_path / "another_host.py").write_text(ANOTHER_HOST)
    install("another_host", "another_host")
    right, wrong = rooms_items()[:2]
    lines = [{"context": "graph", "viewer": "none"}, [right.id, right.references[0]], [wrong.id, "a whale"]]
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "run.transcript").write_text("\n".join(map(json.dumps, lines)))

    done = python("-m", "spatial_evals", "score", "rooms", str(tmp_path / "logs"), "--json")
    result = json.loads(done.stdout)
    assert result["metrics"]["accuracy"]["value"] == 50
    assert "context:graph(viewer=none)" in result["signature"]
    for problem in ("Careless is skipped", "'bare' is skipped", "'score' is skipped"):
        assert problem in done.stderr
    assert python("-m", "spatial_evals", "greet").stdout == "hello\n"
    assert "Say hello." in python("-m", "spatial_evals", "--help").stdout.partition("From plugins:")[2]
