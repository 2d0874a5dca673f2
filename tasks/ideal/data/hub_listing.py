"""The files of the IDEAL-Scenes repository on the Hugging Face hub, with their hashes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

import requests
from requests.adapters import HTTPAdapter, Retry

from spatial_evals.data.catalogue import Origin
from spatial_evals.data.download import ATTEMPTS, address
from spatial_evals.data.folder import is_offline
from spatial_evals.errors import MissingDataError
from spatial_evals.tasks.ideal.data.annotations import ANNOTATION_FILES, BLEND_FILE, PICTURE_FILE, TRUTH_FILE

MAX_PAGES = 200  # of 1,000 entries each

_WANTED = "|".join(map(re.escape, (*ANNOTATION_FILES, PICTURE_FILE, BLEND_FILE)))
SCENE_FILE = re.compile(rf"(\w[\w-]*)/(\w[\w-]*)/({_WANTED})", re.ASCII)


def list_repository(repository: str, remedy: str) -> dict[str, dict[str, str]]:
    """By path: the git ``blob`` id, and for a large file its ``sha256``."""
    if is_offline():
        raise MissingDataError(f"The scenes of {repository} are missing. {remedy}")
    try:
        files = {
            entry["path"]: {"blob": entry.get("oid", ""), "sha256": (entry.get("lfs") or {}).get("oid", "")}
            for entry in _entries(repository)
            if SCENE_FILE.fullmatch(entry["path"])
        }
    except requests.HTTPError as error:
        status = error.response.status_code
        advice = "; if it is gated, accept its terms and run `hf auth login`" if status in (401, 403) else ""
        raise MissingDataError(f"Could not list {repository}: HTTP {status}{advice}. {remedy}") from None
    except (requests.ConnectionError, requests.Timeout):
        raise MissingDataError(f"Could not list {repository}: no connection to the hub. {remedy}") from None
    except (requests.RequestException, ValueError, KeyError, TypeError, AttributeError):
        raise MissingDataError(f"Could not list {repository}: the answer is no file list. {remedy}") from None
    if not any(path.endswith(TRUTH_FILE) for path in files):
        raise MissingDataError(f"{repository} has no <room_type>/<scene_id>/{TRUTH_FILE}. {remedy}")
    return files


def _entries(repository: str) -> Iterator[Any]:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    tree = address(Origin(url=f"{hub}/api/datasets/{repository}/tree/main"))
    retries = Retry(ATTEMPTS - 1, backoff_factor=0.25, status_forcelist=(429, 500, 502, 503, 504))
    retries.raise_on_status = False
    with requests.Session() as session:
        session.mount(tree, HTTPAdapter(max_retries=retries))
        if not os.environ.get("SPATIAL_EVALS_MIRROR"):
            from huggingface_hub.utils import build_hf_headers

            session.headers.update(build_hf_headers(library_name="spatial-evals"))
        query = "recursive=true"
        for _ in range(MAX_PAGES):
            response = session.get(f"{tree}?{query}", timeout=(15, 60))
            response.raise_for_status()
            yield from response.json()
            if "next" not in response.links:
                return
            # Only the cursor is followed, so that a mirror is kept to and the token goes nowhere else.
            query = response.links["next"]["url"].partition("?")[2]
    raise ValueError("the list does not end")
