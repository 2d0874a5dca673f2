import time
from email.utils import formatdate

import pytest

from spatial_evals.data.catalogue import Origin
from spatial_evals.data.download import download
from spatial_evals.data.retrying import in_parallel
from spatial_evals.errors import MissingDataError
from support.servers import Response

ORIGIN = Origin(url="https://data.example/file")
PATH = "/data.example/file"


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"RateLimit": '"resolvers";r=0;t=240'}, 240),
        (429, {"Retry-After": "120"}, 120),
        (403, {"Retry-After": "60"}, 60),  # as GitHub does
        (503, {"Retry-After": "30"}, 30),
    ],
)
def test_a_rate_limit_is_waited_out_for_as_long_as_it_says(
    status, headers, seconds, mirror, pauses, tmp_path
):
    mirror.files[PATH] = [*[Response(status=status, headers=headers)] * 5, b"content"]
    download([ORIGIN], tmp_path / "file")
    assert pauses == [seconds] * 5


def test_a_limit_may_end_at_a_date(mirror, pauses, tmp_path):
    date = formatdate(time.time() + 600, usegmt=True)
    mirror.files[PATH] = [Response(status=429, headers={"Retry-After": date}), b"content"]
    download([ORIGIN], tmp_path / "file")
    assert pauses == [pytest.approx(600, abs=60)]


def test_a_limit_that_names_no_end_gets_more_than_five_minutes(pauses, mirror, tmp_path):
    mirror.files["/huggingface.co/datasets/lab/set/resolve/main/a"] = Response(status=429)
    with pytest.raises(MissingDataError, match=r"HTTP 429.*HF_TOKEN"):
        download([Origin(hub="lab/set", path="a")], tmp_path / "file")
    assert 300 < sum(pauses) < 900


def test_a_wait_of_hours_is_refused_at_once(mirror, pauses, tmp_path):
    mirror.files[PATH] = Response(status=429, headers={"Retry-After": "7200"})
    with pytest.raises(MissingDataError, match="try again in 120 min"):
        download([ORIGIN], tmp_path / "file")
    assert pauses == []


def test_an_interruption_ends_the_waits_of_other_threads(mirror, tmp_path):
    mirror.files[PATH] = [Response(status=429, headers={"Retry-After": "20"}), b"content"]

    def fetch(job):
        if job == "wait":
            download([ORIGIN], tmp_path / "file")
        while not mirror.requests:
            time.sleep(0.01)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_parallel(fetch, ["interrupt", "wait"], "Files")
    assert mirror.requests == [PATH]
