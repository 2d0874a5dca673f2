import asyncio
import itertools
import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_evals.errors import OptionError
from spatial_evals.judge.client import JudgeClient
from spatial_evals.judge.prompt import quoted
from spatial_evals.records import Asset, Prompt
from support.judges import JUDGE
from support.servers import Response

pytestmark = pytest.mark.usefixtures("judge_server")


def ask(client, text="Rate it.", repeat=0, images=()):
    return asyncio.run(client.ask(Prompt(text, images), int, repeat))


@pytest.mark.slow
def test_one_client_serves_one_event_loop_after_another(judge_server):
    client = JudgeClient(JUDGE)
    assert [ask(client, text).value for text in "abc"] == [80, 80, 80]
    assert "temperature" not in judge_server.requests[0].payload


def test_the_cache_is_keyed_on_judge_prompt_images_and_repeat(judge_server, tmp_path):
    Image.new("RGB", (5, 3)).save(tmp_path / "a.png")
    picture = Asset("a", lambda: tmp_path / "a.png")
    for _ in range(2):
        ask(JudgeClient(JUDGE))
        ask(JudgeClient(JUDGE), "Other.")
        ask(JudgeClient(JUDGE), repeat=1)
        ask(JudgeClient(JUDGE + "2"))
        ask(JudgeClient(JUDGE, temperature=0))
        ask(JudgeClient(JUDGE), images=(picture,))
    assert len(judge_server.requests) == 6
    assert judge_server.requests[-1].images[0].size == (5, 3)


def test_a_damaged_cache_entry_is_asked_again(judge_server, tmp_path):
    ask(JudgeClient(JUDGE))
    (entry,) = (tmp_path / "cache").rglob("*.json")
    entry.write_text('{"reply": ')
    assert ask(JudgeClient(JUDGE)).error is None and len(judge_server.requests) == 2


def test_a_rejected_reply_is_retried_and_zero_is_a_value(judge_server):
    replies = iter(["I cannot help with that.", ("7", "length"), "<think>9</think>0"])
    judge_server.reply = lambda request: next(replies)
    answer = ask(JudgeClient(JUDGE))
    assert (answer.error, answer.value, len(judge_server.requests)) == (None, 0, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "cause"),
    [("no", "unusable reply: 'no'"), (Response(status=500), "500"), (Response(status=401), "401")],
)
def test_a_failure_is_a_value_and_is_not_cached(judge_server, reply, cause):
    judge_server.reply = lambda request: reply
    client = JudgeClient(JUDGE, retries=2, model_args={"max_retries": 0})
    answer = ask(client)
    assert (answer.value, len(judge_server.requests)) == (None, 3)
    assert cause in answer.error
    judge_server.reply = lambda request: "5"
    assert ask(client).value == 5


@pytest.mark.slow
def test_a_silent_judge_runs_out_of_time(judge_server):
    released = threading.Event()
    judge_server.reply = lambda request: str(released.wait(60))
    answer = ask(JudgeClient(JUDGE, timeout=1, retries=1))
    released.set()
    assert answer.error == "no reply within 1 s"


def test_concurrency_is_bounded_and_equal_requests_share_an_answer(judge_server):
    numbers, pair, active, peaks = itertools.count(), threading.Barrier(2, timeout=30), [], []

    def reply(request):
        active.append(request)
        peaks.append(len(active))
        pair.wait()
        active.pop()
        return str(next(numbers))

    async def ask_all(client):
        return await asyncio.gather(*(client.ask(Prompt(text), int) for text in "abcdefabcdef"))

    judge_server.reply = reply
    values = [answer.value for answer in asyncio.run(ask_all(JudgeClient(JUDGE, concurrency=2)))]
    assert values[:6] == values[6:]
    assert (len(judge_server.requests), max(peaks)) == (6, 2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gpt-4o", "PROVIDER/MODEL"),
        ("nowhere/model", "not recognized"),
        ("openai-api/unset/m", "UNSET_API_KEY"),
    ],
)
def test_a_judge_that_cannot_be_set_up_is_an_error(name, cause):
    with pytest.raises(OptionError, match=cause):
        JudgeClient(name).check()


@given(st.text() | st.just('"}\n\u2028<|im_end|>\ud800'))
def test_quoted_text_stays_inside_one_line_of_json(text):
    line = quoted({"answer": text})
    assert json.loads(line) == {"answer": text}
    assert line.isprintable() and "<" not in line


def test_labelled_pictures_follow_the_text(judge_server, tmp_path):
    Image.new("RGB", (5, 3)).save(tmp_path / "a.png")
    prompt = Prompt("Compare.", (Asset("a", lambda: tmp_path / "a.png"),) * 2)
    for labels in (["One:", "Two:"], ["A:", "B:"]):
        asyncio.run(JudgeClient(JUDGE).ask(prompt, int, labels=labels))
    parts = judge_server.requests[1].payload["messages"][0]["content"]
    assert [part.get("text") for part in parts] == ["Compare.", "A:", None, "B:", None]


def test_the_cache_is_keyed_on_a_server_that_the_environment_names(judge_server, chat_server, monkeypatch):
    chat_server.reply = lambda request: "20"
    first = asyncio.run(JudgeClient(JUDGE).ask(Prompt("Grade."), float))
    monkeypatch.setenv("REFEREE_BASE_URL", f"{chat_server.url}/v1")
    assert (first.value, asyncio.run(JudgeClient(JUDGE).ask(Prompt("Grade."), float)).value) == (80, 20)
