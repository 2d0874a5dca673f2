import time
from email.utils import formatdate

import pytest

from spatial_evals.data.catalogue import DataFile, Origin
from spatial_evals.data.download import download
from spatial_evals.data.retrying import AT_ONCE, in_parallel
from spatial_evals.errors import MissingDataError
from support.scans import write_sqa3d
from support.servers import Response

FILE = DataFile(origins=[Origin(url="https://data.example/file")])
PATH = "/data.example/file"
HUB_LIMIT = '"resolvers";r=0;t={}'


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"RateLimit": HUB_LIMIT.format(40)}, 40),
        (429, {"Retry-After": "20"}, 20),
        (403, {"Retry-After": "60"}, 60),  # as GitHub does
        (503, {"Retry-After": "30"}, 30),
    ],
)
def test_a_rate_limit_is_waited_out_for_as_long_as_it_says(
    status, headers, seconds, mirror, pauses, tmp_path
):
    mirror.files[PATH] = [Response(status=status, headers=headers), b"content"]
    download(FILE, tmp_path / "file")
    assert pauses == [seconds]


def test_a_limit_may_end_at_a_date(mirror, pauses, tmp_path):
    date = formatdate(time.time() + 60, usegmt=True)
    mirror.files[PATH] = [Response(status=429, headers={"Retry-After": date}), b"content"]
    download(FILE, tmp_path / "file")
    assert pauses == [pytest.approx(50, abs=10)]


def test_the_hubs_five_minutes_are_waited_out_as_they_count_down(mirror, pauses, tmp_path):
    def respond(path, body):
        left = 300 - sum(pauses)
        return Response(status=429, headers={"RateLimit": HUB_LIMIT.format(left)}) if left else Response(b"a")

    mirror.respond = respond
    download(FILE, tmp_path / "file")
    assert sum(pauses) == 300


@pytest.mark.parametrize(
    "headers",
    [{}, *({"Retry-After": after} for after in ("60", "300", "1800")), {"RateLimit": HUB_LIMIT.format(300)}],
    ids=str,
)
@pytest.mark.parametrize("names", ["scanqa", "scenes", "ideal_bench"])  # two origins, many files, the hub
def test_a_lasting_block_ends_within_two_minutes_and_says_what_to_do(
    names, headers, mirror, pauses, run, tmp_path
):
    mirror.respond = lambda path, body: Response(status=429, headers=headers)
    write_sqa3d(tmp_path)
    outcome = run("fetch", names, "--accept-scannet-terms", "--data-dir", tmp_path)
    assert outcome.status == 2 and sum(pauses) <= 80
    assert "try again in" in outcome.stderr and "_TOKEN" in outcome.stderr


def test_another_origin_is_tried_instead_of_waiting(mirror, pauses, tmp_path):
    mirror.files = {PATH: Response(status=429), "/other.example/file": b"content"}
    download(DataFile(origins=[*FILE.origins, Origin(url="https://other.example/file")]), tmp_path / "file")
    assert pauses == []


def test_a_block_that_begins_halfway_is_sat_out_once(mirror, pauses, tmp_path):
    asked = []

    def respond(path, body):
        asked.append(path)
        return Response(b"a") if len(asked) <= 12 else Response(status=429, headers={"Retry-After": "60"})

    mirror.respond = respond
    with pytest.raises(MissingDataError, match="too many requests"):
        in_parallel(lambda n: download(numbered(n), tmp_path / str(n)), range(500), "Files")
    assert pauses == [60] and len(asked) < 12 + 10 * AT_ONCE
    assert len(list(tmp_path.iterdir())) >= 12 - AT_ONCE


def test_one_absent_file_does_not_stop_the_others(mirror, tmp_path):
    mirror.files = {f"/data.example/{n}": b"a" for n in (1, 3)}
    failures = in_parallel(lambda n: download(numbered(n), tmp_path / str(n)), range(4), "Files")
    assert [str(failure).split(":")[0] for failure in failures] == [f"Could not download {n}" for n in (0, 2)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "3"]


def numbered(number):
    return DataFile(origins=[Origin(url=f"https://data.example/{number}")])
