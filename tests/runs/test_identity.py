"""No model gets another's replies or score, and none loses its own."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from spatial_evals import Evaluation, SpatialEvalsError, audit, evaluate, score
from spatial_evals.analysis.naming import named
from spatial_evals.analysis.tables.paper import paper_table
from spatial_evals.identity import Identity
from spatial_evals.judge.client import JudgeClient
from spatial_evals.records import Prompt
from spatial_evals.scoring import load_report
from support.hosts import inspect_command, lm_eval_command, run_inspect, run_lm_eval
from support.results import rooms_items
from support.servers import FAULTS, ChatServer
from support.tables import first_column, rooms_report, share

pytestmark = pytest.mark.slow

TRUTH = {item.id: item.references[0] for item in rooms_items()[:100]}
IDS = list(TRUTH)
CHECKED = 5  # stored requests that are asked again


@pytest.fixture(scope="module")
def answers():
    rooms = Evaluation("rooms")
    return {rooms.prompt(item).text: item.references[0] for item in rooms.items[:100]}


def weights(is_right, stops_at=None, asked=None):
    def model(request):
        if request.id == stops_at:
            raise KeyboardInterrupt
        (asked if asked is not None else []).append(request.id)
        return TRUTH[request.id] if is_right else "nothing"

    return model


def test_a_finished_run_is_never_reused(tmp_path):
    asked = []
    scores = [
        evaluate("rooms", weights(r, asked=asked), limit=20, log_dir=tmp_path)["accuracy"] for r in (1, 0, 0)
    ]
    assert (scores, asked) == ([100, 0, 0], IDS[:20] * 3)
    assert sorted(score("rooms", path)["accuracy"] for path in tmp_path.iterdir()) == [0, 0, 100]


@pytest.mark.parametrize(
    ("is_right", "resume", "calls", "accuracy"),
    [
        (1, "checked", 10 + CHECKED, 100),
        (0, "checked", 40 + 2 * CHECKED, 0),
        (1, "never", 40, 100),
        (1, "unchecked", 10, 100),
    ],
)
def test_an_unfinished_run_goes_on_only_with_its_model(is_right, resume, calls, accuracy, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        evaluate("rooms", weights(True, IDS[30]), limit=40, log_dir=tmp_path)
    report = evaluate(
        "rooms", weights(is_right, asked=(asked := [])), limit=40, log_dir=tmp_path, resume=resume
    )
    assert (len(asked), report["accuracy"]) == (calls, accuracy)
    assert any("30 of 40 replies" in warning for warning in report.warnings) == (calls < 40)


def test_a_model_that_gives_the_commonest_answer_does_not_pass_for_another(tmp_path):
    def mostly_left(request):
        return weights(True, IDS[39])(request) if request.id in IDS[30:] else "left"

    with pytest.raises(KeyboardInterrupt):
        evaluate("rooms", mostly_left, limit=40, log_dir=tmp_path, name="m")
    report = evaluate("rooms", lambda request: "left", limit=40, log_dir=tmp_path, name="m")
    assert {item.prediction.reply for item in report.items} == {"left"}


def test_replies_are_kept_without_a_folder_too(caplog):
    with pytest.raises(KeyboardInterrupt):
        evaluate("rooms", weights(True, IDS[30]), limit=40)
    folder = caplog.text.partition("log_dir='")[2].partition("'")[0]
    evaluate("rooms", weights(True, asked=(asked := [])), limit=40, log_dir=folder)
    assert len(asked) == 10 + CHECKED


def test_a_small_run_does_not_use_up_a_larger_ones_replies(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        evaluate("rooms", weights(True, IDS[30]), limit=40, log_dir=tmp_path)
    evaluate("rooms", weights(True), limit=8, log_dir=tmp_path)
    evaluate("rooms", weights(True, asked=(asked := [])), limit=40, log_dir=tmp_path)
    assert len(asked) == 10 + CHECKED


def test_an_audit_is_finished_only_as_a_whole(tmp_path):
    def model(request):
        if len(asked) == most:
            raise KeyboardInterrupt
        asked.append(request.id)
        return reply

    asked, most, reply = [], 60, "left"
    with pytest.raises(KeyboardInterrupt):
        audit("rooms", model, limit=24, log_dir=tmp_path)
    most = None
    found = audit("rooms", model, limit=24, log_dir=tmp_path)
    requests = sum(len(report.items) for role, report in found.reports.items() if role != "prior")
    assert len(asked) == requests + CHECKED
    reply = "nothing"
    assert audit("rooms", model, limit=24, log_dir=tmp_path).scores["scene"].value == 0


def test_runs_that_share_a_folder_do_not_meet(tmp_path):
    def run(is_right):
        return evaluate("rooms", weights(is_right), limit=100, log_dir=tmp_path)["accuracy"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, [1, 0, 1, 0])) == [100, 0, 100, 0]


def test_a_folder_holds_one_audit(run, tmp_path):
    (tmp_path / "m.py").write_text("def model(request):\n    return 'left'\n")
    command = [
        "audit",
        "rooms",
        "--model",
        f"{tmp_path}/m.py:model",
        "--limit",
        8,
        "--log-dir",
        tmp_path / "logs",
    ]
    assert run(*command, "-o", tmp_path / "runs").status == 0
    before = {path: path.read_bytes() for path in (tmp_path / "runs").iterdir()}
    again = run(*command, "-o", tmp_path / "runs")
    assert again.status == 2 and "already holds an audit" in again.stderr
    assert before == {path: path.read_bytes() for path in (tmp_path / "runs").iterdir()}


@pytest.mark.parametrize(
    ("later", "requests", "accuracy"), [("same", 20 + CHECKED, 100), ("other", 100 + CHECKED, 0)]
)
def test_lm_eval_keeps_its_replies_through_an_outage(
    later, requests, accuracy, chat_server, answers, no_pauses, tmp_path
):
    chat_server.reply = lambda r: answers[r.text] if len(chat_server.requests) <= 80 else FAULTS["500"][0]
    assert lm_eval_command(chat_server, tmp_path, "--limit", 100)[0] == 2
    assert lm_eval_command(chat_server, tmp_path, "--limit", 100)[0] == 2  # the outage goes on
    chat_server.requests.clear()
    chat_server.reply = lambda request: answers[request.text] if later == "same" else "nothing"
    assert lm_eval_command(chat_server, tmp_path, "--limit", 100)[0] == 0
    report = load_report(tmp_path)
    assert (len(chat_server.requests), report["accuracy"]) == (requests, accuracy)
    assert any("80 of 100 replies" in warning for warning in report.warnings) == (later == "same")
    chat_server.requests.clear()
    assert lm_eval_command(chat_server, tmp_path / "again", "--limit", 100)[0] == 0
    assert len(chat_server.requests) == 100


def test_a_model_that_samples_is_resumed_only_on_the_users_word(chat_server, no_pauses):
    warm = {"limit": 24, "run_args": {"gen_kwargs": {"temperature": 1.0}}}
    chat_server.reply = lambda r: "left" if len(chat_server.requests) <= 20 else FAULTS["500"][0]
    with pytest.raises(SpatialEvalsError, match="20 of 24"):
        run_lm_eval("rooms", chat_server, **warm)
    chat_server.reply = lambda request: "right"
    with pytest.raises(SpatialEvalsError, match="resume to unchecked"):
        run_lm_eval("rooms", chat_server, **warm)
    chat_server.requests.clear()
    run_lm_eval("rooms", chat_server, resume="unchecked", **warm)
    assert len(chat_server.requests) == 4


def test_a_local_back_end_keeps_its_replies_too(answers, monkeypatch):
    from lm_eval.models.dummy import DummyLM

    def generate_until(self, requests):
        for request in requests:
            if len(asked) == most:
                raise MemoryError
            asked.append(request.args[0])
            self.cache_hook.add_partial("generate_until", request.args, answer(request))
        return list(map(answer, requests))

    def answer(request):
        return answers[request.args[0].removesuffix("\nAnswer:")]

    monkeypatch.setattr(DummyLM, "generate_until", generate_until)
    asked, most = [], 30
    with pytest.raises(MemoryError):
        run_lm_eval("rooms", "dummy", 40)
    most = None
    assert (run_lm_eval("rooms", "dummy", 40).metrics["accuracy"], len(asked)) == (100, 40 + CHECKED)


@pytest.mark.parametrize(
    "other", [{"model": "b"}, {"revision": "step2"}, {"seed": 2}, {"think_end_token": "</r>"}]
)
def test_lm_evals_cache_gives_no_model_anothers_replies(other, chat_server, tmp_path):
    chat_server.reply = lambda request: ("left, as", "length")
    counts = []
    for arguments in ({}, other, {"num_concurrent": 2}):
        metrics = run_lm_eval(
            "rooms", chat_server, 4, arguments, {"use_cache": str(tmp_path / "cache")}
        ).metrics
        counts.append((len(chat_server.requests), metrics["truncated"]))
    assert counts == [(4, 4), (8, 4), (8, 4)]


def test_inspects_cache_gives_no_model_anothers_replies(chat_server, monkeypatch, tmp_path):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path))
    counts = []
    for adapter in ("a", "b", "a"):
        run_inspect(
            "rooms", chat_server, None, {"default_query": {"lora": adapter}}, {"cache": True}, subset=IDS[:2]
        )
        counts.append(len(chat_server.requests))
    assert counts == [2, 4, 4]


def test_an_audit_through_inspect_resumes_only_the_same_model(
    run, chat_server, no_pauses, monkeypatch, tmp_path
):
    rooms = Evaluation("rooms", subset=IDS[:8])
    truths = {rooms.prompt(item).text: item.references[0] for item in rooms.items}

    def audit_of(server):
        server.requests.clear()
        model = ["--model", "openai-api/stub/stub", "--model-base-url", server.url, "--log-dir", tmp_path]
        return run("audit", "rooms", *model, "--subset", ",".join(IDS[:8]), "--budget", 24, "--json")

    def replies(outcome):
        return outcome.json["scores"]["scene"]["value"]

    def right(request):
        return truths.get(request.text, "left")

    def interrupted():
        chat_server.reply = lambda r: right(r) if len(chat_server.requests) <= 10 else FAULTS["401"][0]
        assert audit_of(chat_server).status == 2

    monkeypatch.setenv("STUB_API_KEY", "none")
    interrupted()
    with ChatServer(right) as elsewhere:
        assert replies(audit_of(elsewhere)) == 100
        whole = len(elsewhere.requests)
    chat_server.reply = right
    assert replies(audit_of(chat_server)) == 100 and len(chat_server.requests) == whole - 10 + CHECKED
    interrupted()
    chat_server.reply = lambda request: "nothing"
    assert replies(audit_of(chat_server)) == 0 and len(chat_server.requests) == whole + CHECKED


@pytest.mark.parametrize("model", [None, "mine"])
def test_shards_of_two_checkpoints_are_refused(model, chat_server, tmp_path):
    for name, shard, step in (("a", 0, 1000), ("b", 1, 1000), ("c", 1, 2000)):
        arguments = (
            f"model=stub,base_url={chat_server.url},subfolder=checkpoint-{step},num_concurrent={1 + shard}"
        )
        flags = ["--metadata", f"spatial_shard={shard}/100", "--model_args", arguments]
        assert lm_eval_command(chat_server, tmp_path / name, *flags)[0] == 0
    load_report(tmp_path / "c").save(tmp_path / "c.json")
    assert score("rooms", [tmp_path / "a", tmp_path / "b"], model=model).counts["items"] > 12
    for other in (tmp_path / "c", tmp_path / "c.json", *tmp_path.glob("c/*/samples_*")):
        with pytest.raises(SpatialEvalsError, match="checkpoint-1000 in one and checkpoint-2000"):
            score("rooms", [tmp_path / "a", other], model=model)


def test_prediction_files_of_two_models_are_refused():
    records = [{"id": key, "prediction": "left", "model_id": f"step{at % 2}"} for at, key in enumerate(IDS)]
    with pytest.raises(SpatialEvalsError, match="several models: step0"):
        score("rooms", records)
    assert score("rooms", records, model="mine").model == "mine"


def test_no_secret_is_stored(chat_server, tmp_path):
    address = chat_server.url.replace("//", "//me:hunter2@")
    arguments = {"token": "hunter2", "keyframes": 8, "client": {"api_key": "hunter2", "region": "eu"}}
    assert Identity.served("host", "m", arguments, f"{address}/v1?key=hunter2") == Identity(
        "m", {"keyframes": 8, "client": {"region": "eu"}}, f"{chat_server.url}/v1", "host"
    )
    inspect_command(chat_server, tmp_path, "-T", f"subset={IDS[0]}", "-M", "api_key=hunter2")
    load_report(tmp_path).save(tmp_path / "result.json")
    assert (
        json.loads(text := (tmp_path / "result.json").read_text())["identity"]["address"] == chat_server.url
    )
    assert "hunter2" not in text


def table(*reports, labels=None):
    return paper_table(named([(f"{at}.json", report) for at, report in enumerate(reports)], labels or {}))


def test_each_checkpoint_has_a_row():
    def checkpoint(percent, step, seed=0):
        identity = Identity.served("host", "m", {"revision": step}, None)
        return replace(rooms_report(share(percent), generation={"seed": seed}), identity=identity)

    sheet = table(checkpoint(10, "a"), checkpoint(50, "b"), checkpoint(80, "c"), checkpoint(90, "c", seed=1))
    assert first_column(sheet) == ["10.0", "50.0_", "85.0*"]
    assert [row.stubs[0] for row in sheet.rows] == [f"m (revision={step})" for step in "abc"]


@pytest.mark.parametrize(
    ("name", "labels", "column"),
    [
        (None, {}, ["100.0", "0.0"]),
        ("ours", {}, ["50.0"]),
        (None, {"0.json": "Ours", "1.json": "Ours"}, ["50.0"]),
    ],
)
def test_functions_of_one_name_are_averaged_only_on_the_users_word(name, labels, column):
    def report(seed):
        truth = {item.id: item.references[0] for item in Evaluation("rooms", seed=seed).items}

        def model(request):
            return "nothing" if seed else truth[request.id]

        return evaluate("rooms", model, limit=8, seed=seed, name=name)

    assert first_column(table(report(0), report(1), labels=labels)) == column


def test_a_short_run_is_no_seed_of_a_long_one():
    runs = [
        evaluate("rooms", lambda r: "left", name="m", seed=seed, limit=n)
        for seed, n in enumerate((40, 8, 40))
    ]
    assert len(table(*runs[:2]).rows) == 2 and len(table(runs[0], runs[2]).rows) == 1


@pytest.mark.parametrize(("name", "is_noted"), [(None, True), ("mine", False)])
def test_shards_that_only_a_functions_name_joins_say_so(name, is_noted, tmp_path):
    for shard in (0, 1):
        evaluate("rooms", lambda r: "left", name=name, shard=f"{shard}/50").save(tmp_path / f"{shard}.json")
    assert (
        any("Only their name" in text for text in score("rooms", sorted(tmp_path.iterdir())).warnings)
        == is_noted
    )


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"model": "other"}, {"fields": {"data": "0123"}}, {}])
def test_no_verdict_rests_on_a_blind_run_of_another_model_or_other_data(change, run, tmp_path):
    rooms_report(share(90), context="graph").save(tmp_path / "true.json")
    rooms_report(share(10), context="blind", **{"model": "m", **change}).save(tmp_path / "blind.json")
    found = run("audit", "rooms", *tmp_path.iterdir(), "--json").json
    assert found["uses_scene"] is (None if change else True)


def test_a_run_that_was_scored_despite_failures_is_finished(tmp_path):
    def scored(is_right):
        def model(request):
            return weights(is_right or request.id in IDS[:20])(request) if request.id != IDS[39] else 1 / 0

        return evaluate("rooms", model, limit=40, log_dir=tmp_path, keep_going=True)["accuracy"]

    assert (scored(True), scored(False)) == (97.5, 50)


def test_a_function_that_samples_keeps_its_unfinished_run(tmp_path):
    def model(request):
        asked.append(request.id)
        return weights(True, stops_at)(request) and f"word {len(asked)}"

    asked, stops_at = [], IDS[30]
    with pytest.raises(KeyboardInterrupt):
        evaluate("rooms", model, limit=40, log_dir=tmp_path)
    stops_at = None
    with pytest.raises(SpatialEvalsError, match="resume to unchecked"):
        evaluate("rooms", model, limit=40, log_dir=tmp_path)
    before = len(asked)
    evaluate("rooms", model, limit=40, log_dir=tmp_path, resume="unchecked")
    assert asked[before:] == IDS[30:40]


def test_lm_eval_resumes_the_run_after_one_that_was_set_aside(chat_server, no_pauses):
    for reply, answered in (("left", 10), ("nothing", 30 + CHECKED)):
        chat_server.requests.clear()
        chat_server.reply = lambda r, text=reply, most=answered: (
            text if len(chat_server.requests) <= most else FAULTS["500"][0]
        )
        with pytest.raises(SpatialEvalsError, match="no score"):
            run_lm_eval("rooms", chat_server, 40)
    chat_server.requests.clear()
    chat_server.reply = lambda request: "nothing"
    run_lm_eval("rooms", chat_server, 40)
    assert len(chat_server.requests) == 10 + CHECKED


def test_an_address_from_the_environment_is_the_models(chat_server, monkeypatch, tmp_path):
    import inspect_ai

    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with ChatServer(lambda request: "left") as other:
        for server in (chat_server, other):
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            asking = {"model_args": {"responses_api": False, "memoize": False}, "cache": True, "limit": 2}
            (log,) = inspect_ai.eval(
                "spatial_evals/rooms", "openai/mine", task_args={"subset": IDS[:2]}, **asking
            )
            assert len(server.requests) == 2 and load_report(log.location).identity.address == server.url
            assert JudgeClient("openai/mine").server == server.url


@pytest.mark.parametrize("reason", ["abort", "recitation"])
def test_a_judges_reply_that_was_broken_off_is_no_grade(reason, chat_server, monkeypatch):
    monkeypatch.setenv("STUB_API_KEY", "none")
    chat_server.reply = lambda request: ("10", reason)
    judge = JudgeClient("openai-api/stub/stub", base_url=chat_server.url, retries=0)

    async def grades():
        return await asyncio.gather(*(judge.ask(Prompt(f"case {at}"), int) for at in range(12)))

    assert all(verdict.value is None and reason in verdict.error for verdict in asyncio.run(grades()))


@pytest.mark.parametrize("other", [{"sample": 8}, {"sample": 40, "limit": 8}])
def test_a_small_sample_is_no_seed_of_a_large_one(other):
    def run(**options):
        return evaluate("rooms", lambda request: "left", name="m", **options)

    assert len(table(run(sample=40), run(seed=1, **other)).rows) == 2
    assert len(table(run(sample=40), run(seed=1, sample=40)).rows) == 1
