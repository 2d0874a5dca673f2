import json
import re
from dataclasses import replace

import pytest

from released.wording import DATA_FOLDERS, HERE, asking_benchmarks
from spatial_evals import Evaluation, Prompt, Reply, SpatialEvalsError, evaluate
from spatial_evals.plugins.hosts.asking import refuse_cut_at_comma, refuse_cut_by_yaml
from spatial_evals.scoring import load_report
from spatial_evals.tasks.qa.base import QAOptions
from spatial_evals.tasks.qa.sqa3d import SQA3D
from support.hosts import run_inspect, run_lm_eval

TEMPLATE = "{{ examples }}\n{{ scene }}\n{{ situation }}\n"
TEMPLATE += "Q: {{ question }}\n{{ choices | join('\n') }}\n{{ instruction }}"


def small(name="sqa3d", **options):
    if "rooms" in asking_benchmarks()[name].splits:
        options |= {"split": "rooms", "scenes_per_type": 1}
    if name == "probes":
        options["scenes_dir"] = HERE / "0.2.0" / "data" / "probe_scenes.json"
    each = (Evaluation(name, data_dir=folder, **{"context": "blind"} | options) for folder in DATA_FOLDERS)
    return next(evaluation for evaluation in each if not evaluation.missing_files)


def first(evaluation):
    return evaluation.prompt(evaluation.items[0])


@pytest.fixture
def template(tmp_path):
    def write(text=TEMPLATE):
        (tmp_path / "mine.j2").write_bytes(text.encode())
        return tmp_path / "mine.j2"

    return write


@pytest.mark.slow
@pytest.mark.parametrize("name", asking_benchmarks())
def test_every_benchmark_takes_every_option(name, template):
    usual, told = first(small(name)), first(small(name, system="Be exact.", instruction="One, or two."))
    assert told.system.startswith("Be exact.") and told.system.endswith(usual.system[-200:])
    assert told.text.count("One, or two.") == 1
    before, _, after = told.text.partition("One, or two.")
    assert usual.text.startswith(before.rstrip()) and usual.text.endswith(after)
    reasoning = first(small(name, cot=True))
    assert '"Answer: ..."' in reasoning.text
    assert not re.search(r"(?<!picture) alone\b|nothing else", reasoning.full_text)
    if name != "ideal_bench":
        own = small(name, prompt_file=template())
        assert all(line.removeprefix("Q: ") in usual.text for line in first(own).text.splitlines())
        assert first(small(name, prompt_file=template("{{ prompt }}"))) == usual


def test_each_option_and_each_text_has_its_own_signature(template):
    choices = [{}, {"system": "a"}, {"system": "b"}, {"instruction": "a"}, {"cot": True}]
    signatures = [small(**options).signature for options in choices]
    signatures += [small(prompt_file=template(text)).signature for text in (TEMPLATE, TEMPLATE + ".")]
    assert len(set(signatures)) == 7 and "wording" not in signatures[0]
    saved_on_windows = "\ufeff" + TEMPLATE.replace("\n", "\r\n") + "\r\n"
    assert small(prompt_file=template(saved_on_windows)).signature == signatures[5]


@pytest.mark.parametrize(
    ("name", "line", "answer"),
    [
        ("sqa3d", "left", "left"),
        ("scanreqa_abs", "B", "B"),
        ("nr3d", "3", 3),
        ("objaverse_caption", "A red cup.", "A red cup."),
    ],
)
def test_cot_scores_only_the_marked_answer(name, line, answer):
    evaluation, reply = (
        small(name, cot=True),
        f"A is near 7, on the right.\nSo it is clear.\n**Answer:** {line}",
    )
    prediction = evaluation.predict(Reply(evaluation.items[0].id, reply))
    assert (prediction.answer, prediction.reply) == (answer, reply)
    with pytest.raises(SpatialEvalsError, match="extract=none"):
        small(name, cot=True, extract="none")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("{{ question }}", {"context": "graph"}, "leaves out the scene"),
        ("{{ scene[:40] }} {{ question }}", {"context": "graph"}, "leaves out the scene"),
        ("{{ situation }} {question}", {}, "leaves out the question"),
        ("{{ question }}", {"cot": True}, "leaves out the instruction"),
        ("{{ question }}", {"shots": 2}, "leaves out the examples"),
        (" ", {}, "empty prompt"),
        ("x" * 300_000, {}, "mine.j2"),
    ],
    ids=range(7),
)
def test_a_template_that_loses_something_stops_before_any_call(text, options, message, template):
    with pytest.raises(SpatialEvalsError, match=message):
        small(prompt_file=template(text), **options).check()


def test_a_lost_situation_is_a_warning_and_a_filter_loses_nothing(template, caplog):
    small(context="graph", prompt_file=template("{{ scene | indent(2) }} {{ question | upper }}")).check()
    assert "leaves out the situation" in caplog.text


def test_a_captions_fixed_request_may_be_worded_anew(template):
    assert first(small("objaverse_caption", prompt_file=template("Name it."))).text == "Name it."


def test_a_plugins_own_prompt_and_parser(monkeypatch):
    def worded(form):
        monkeypatch.setattr(SQA3D, "prompt", lambda self, question, scene: Prompt(form.format(question.text)))

    worded("{}\nAnswer in metres.")
    assert first(small(instruction="Guess.")).text.endswith("?\nGuess.")
    assert first(small(cot=True)).text.endswith('"Answer: ...", giving metres.')
    monkeypatch.setattr(SQA3D, "parse", lambda self, content, item: content)
    evaluation = small(cot=True)
    assert evaluation.predict(Reply(evaluation.items[0].id, "1 + 1.\nAnswer: 2")).answer == "2"
    worded("In one word: {}")
    assert first(small(system="Hello.")) == replace(first(small()), system="Hello.")
    with pytest.raises(SpatialEvalsError, match="cannot take cot"):
        small(cot=True).check()


def test_a_plugins_option_of_the_same_name_stays_its_own(monkeypatch):
    class Own(QAOptions):
        system: int = 0
        sample: str = "all"

    monkeypatch.setattr(SQA3D, "options_model", Own)
    evaluation = small(system=3, sample="hard")
    assert (evaluation.options["system"], evaluation.benchmark.options.sample) == (3, "hard")
    assert evaluation.signature == small().signature and not first(evaluation).system


def test_ideal_bench_keeps_its_own_prompt_file(template):
    evaluation = small("ideal_bench", prompt_file=template('Give {"scene": {}} for {assets_list}.'))
    assert first(evaluation).system.startswith('Give {"scene": {}} for ')
    assert "prompt:file(" in evaluation.signature and "wording" not in evaluation.signature


def test_a_result_is_rescored_without_its_template(template, tmp_path):
    options = {"context": "blind", "data_dir": DATA_FOLDERS[0], "cot": True, "prompt_file": template()}
    report = evaluate("sqa3d", lambda _: "Hm.\nAnswer: left", **options)
    report.save(tmp_path / "run.json")
    options["prompt_file"].unlink()
    again = load_report(tmp_path / "run.json", protocol="chatscene")
    assert again.signature_fields["wording"] == report.signature_fields["wording"]
    with pytest.raises(SpatialEvalsError, match="cannot change"):
        load_report(tmp_path / "run.json", cot=False)
    with pytest.raises(SpatialEvalsError, match=r"mine\.j2"):
        evaluate("sqa3d", lambda _: "left", **options)


@pytest.mark.slow
def test_both_hosts_and_export_send_the_same(chat_server, template, run, tmp_path):
    options = {"sample": 4, "cot": True, "prompt_file": str(template()), "shots": 1}
    chat_server.reply = lambda request: sent.append(request.text) or "Answer: left"
    sent = []
    one = run_lm_eval("rooms_blind", chat_server, system="Be brief, {always}.", **options)
    other = run_inspect("rooms", chat_server, context="blind", system=["Be brief", " {always}."], **options)
    assert one.signature == other.signature and len(sent) == 8 and sorted(sent[:4]) == sorted(sent[4:])
    flags = [f"--{name}={value}" for name, value in options.items()]
    run(
        "export",
        "rooms",
        "--context=blind",
        "--system=Be brief, {always}.",
        *flags,
        "-o",
        tmp_path / "p.jsonl",
    )
    for record in map(json.loads, (tmp_path / "p.jsonl").read_text().splitlines()):
        assert record["system"] == "Be brief, {always}." and any(record["user"] in text for text in sent)


def test_text_that_a_host_has_changed_is_refused():
    refuse_cut_by_yaml({"system": ["Left", " right"]}, ["-T", "system=Left, right"])
    refuse_cut_by_yaml({"system": "Use #3"}, ["-T", 'system="Use #3"'])
    with pytest.raises(SpatialEvalsError, match="Quote it"):
        refuse_cut_by_yaml({"system": "Use"}, ["-T", "system=Use #3"])
    with pytest.raises(SpatialEvalsError, match="Quote it"):
        refuse_cut_at_comma(["spatial_system", " with z"], {"system": "Use metres"})
    with pytest.raises(SpatialEvalsError, match="Quote it"):
        small(instruction={"End with Answer": "yes"})
