import hashlib
import io
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from spatial_evals.data.cache import cache_folder
from spatial_evals.data.catalogue import DataFile, Origin
from spatial_evals.data.download import download
from spatial_evals.data.folder import DataFolder
from spatial_evals.data.offline import is_offline, without_downloads
from spatial_evals.data.retrying import ATTEMPTS
from spatial_evals.errors import MissingDataError
from support.servers import Response

CONTENT = b'[{"id": 1}]' * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()
ORIGIN = Origin(url="https://data.example/file.json")
FILE = DataFile(sha256=SHA256, origins=[ORIGIN], instructions="Ask the authors.")
PATH = "/data.example/file.json"


def test_server_errors_and_cut_transfers_are_retried(mirror, pauses, tmp_path):
    mirror.files[PATH] = [Response(status=503), Response(CONTENT[:99], claimed_length=len(CONTENT)), CONTENT]
    download(FILE, tmp_path / "file.json")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert len(mirror.requests) == 3


@pytest.mark.parametrize(
    ("response", "cause", "requests"),
    [
        (b"something else", "wrong content", 1),
        (Response(status=404), "HTTP 404", 1),
        (Response(b"<html>", content_type="text/html"), "web page", 1),
        (Response(CONTENT[:99], claimed_length=len(CONTENT)), "transfer failed", ATTEMPTS),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(
    mirror, pauses, tmp_path, response, cause, requests
):
    mirror.files[PATH] = response
    with pytest.raises(MissingDataError, match=cause) as caught:
        download(FILE, tmp_path / "file.json")
    assert f"Ask the authors. Put the file at {tmp_path / 'file.json'}" in str(caught.value)
    assert list(tmp_path.iterdir()) == []
    assert len(mirror.requests) == requests


def test_the_next_origin_is_tried_and_may_be_an_archive(mirror, tmp_path):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("task/file.json", CONTENT)
    mirror.files["/data.example/all.zip"] = packed.getvalue()
    origins = [ORIGIN, Origin(url="https://data.example/all.zip", member="task/file.json")]
    download(DataFile(sha256=SHA256, origins=origins), tmp_path / "file.json")
    assert (tmp_path / "file.json").read_bytes() == CONTENT


def test_an_origin_with_another_git_blob_gives_way_to_the_next(mirror, tmp_path, caplog):
    mirror.files = {PATH: b"hullo\n", "/other.example/a": b"hello\n"}
    blob = "ce013625030ba8dba906f756967f9e9ca394464a"
    origins = [Origin(url=url, git_blob=blob) for url in (ORIGIN.url, "https://other.example/a")]
    download(DataFile(origins=origins), tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == b"hello\n"
    assert "other.example/a" in caplog.text and "wrong content" in caplog.text


def test_a_download_has_a_limit_of_size(mirror, monkeypatch, tmp_path):
    monkeypatch.setattr("spatial_evals.data.transfer.MAX_BYTES", len(CONTENT) - 1)
    mirror.files[PATH] = CONTENT
    with pytest.raises(MissingDataError, match="larger than the limit"):
        download(FILE, tmp_path / "file.json")
    assert not [*tmp_path.iterdir(), *cache_folder("downloads").iterdir()]


def test_githubs_token_goes_to_github_alone(hub, monkeypatch, tmp_path):
    hub.publish("lab/set", {"a": b"content"})
    path = "datasets/lab/set/resolve/main/a"
    monkeypatch.setenv("SPATIAL_EVALS_GITHUB_TOKEN", "invented\n")
    monkeypatch.setenv("SPATIAL_EVALS_MIRROR", hub.url)
    download(
        DataFile(origins=[Origin(url=f"https://raw.githubusercontent.com/{path}")]), tmp_path / "mirrored"
    )
    monkeypatch.setattr("spatial_evals.data.download._GITHUB", f"{hub.url}/github/")
    for host in ("other", "github"):
        download(DataFile(origins=[Origin(url=f"{hub.url}/{host}/{path}")]), tmp_path / host)
    assert [headers["Authorization"] for _, headers in hub.requests] == [None, None, "Bearer invented"]


def test_a_hub_file_comes_from_the_hub_endpoint(mirror, monkeypatch, tmp_path):
    monkeypatch.delenv("SPATIAL_EVALS_MIRROR")
    monkeypatch.setenv("HF_ENDPOINT", mirror.url)
    mirror.files["/datasets/lab/set/resolve/main/data/a b.jsonl"] = CONTENT
    download(DataFile(origins=[Origin(hub="lab/set", path="data/a b.jsonl")]), tmp_path / "file.json")
    assert (tmp_path / "file.json").read_bytes() == CONTENT


@pytest.mark.slow
def test_processes_that_start_together_download_once(mirror, tmp_path):
    mirror.files[PATH] = [Response(status=503), CONTENT]  # the wait keeps the lock held for a while
    script = (
        "import sys, pathlib; from spatial_evals.data.download import DataFile, download;"
        f"download(DataFile(**{FILE.model_dump()}), pathlib.Path(sys.argv[1]))"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script, tmp_path / "file.json"]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]
    assert len(mirror.requests) == 2


def test_a_present_file_is_used_without_the_network_even_if_it_differs(mirror, tmp_path, caplog):
    (tmp_path / "file.json").write_bytes(b"mine")
    folder = DataFolder(tmp_path, {"file.json": DataFile(sha256=SHA256, origins=[ORIGIN])})
    assert folder.digest("file.json") == hashlib.sha256(b"mine").hexdigest()
    assert "differs from the official file" in caplog.text
    assert mirror.requests == []


def test_offline_refuses_to_download(mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("SPATIAL_EVALS_OFFLINE", "1")
    with pytest.raises(MissingDataError, match="SPATIAL_EVALS_OFFLINE"):
        download(FILE, tmp_path / "file.json")
    assert mirror.requests == []


def test_without_downloads_reaches_worker_threads_and_leaves_the_environment_alone(mirror, tmp_path):
    environment = dict(os.environ)
    with ThreadPoolExecutor(1) as pool, without_downloads():
        with without_downloads():
            assert os.environ == environment
        with pytest.raises(MissingDataError, match="is missing"):
            pool.submit(download, FILE, tmp_path / "file.json").result()
    assert not is_offline() and mirror.requests == []


def test_an_unusable_cache_folder_gives_way_to_a_temporary_one(monkeypatch, tmp_path, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPATIAL_EVALS_CACHE", str(tmp_path / "file"))
    assert cache_folder("pictures").is_dir()
    assert "SPATIAL_EVALS_CACHE" in caplog.text
