"""A loopback Hugging Face hub, with commits, ranges, a rate limit and transfers that break off."""

import hashlib
import json
import re
import threading
import time

from support.servers import Response, _Server

_ADDRESS = re.compile(r"/(?:api/)?datasets/([^/]+/[^/]+)/(revision|tree|resolve)/([^/?]+)/?([^?]*)")


class Hub(_Server):
    def __init__(self):
        self.commits = {}  # by repository and commit, the files; the last is main
        self.requests = []  # each its path and headers
        self.limit = None  # requests in each second
        self.refused = 0
        self.cut_after = None  # bytes of one answer
        self.sent = 0
        self._window = (0.0, 0)
        self._lock = threading.Lock()

    def publish(self, repository, files, commit=None):
        commit = commit or hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits.setdefault(repository, {})[commit] = files
        return commit

    def asked_for(self, name):
        return [
            headers
            for path, headers in self.requests
            if path.endswith(f"/{name}") and headers["Method"] == "GET"
        ]

    def answer(self, path, body, headers):
        with self._lock:
            self.requests.append((path, headers))
            return self._refusal() or self._serve(path, headers)

    def _refusal(self):
        end, used = self._window if time.monotonic() < self._window[0] else (time.monotonic() + 1, 0)
        self._window = (end, used + 1)
        if self.limit is None or used < self.limit:
            return None
        self.refused += 1
        return Response(status=429, headers={"RateLimit": '"resolvers";r=0;t=1'})

    def _serve(self, path, headers):
        repository, kind, revision, name = _ADDRESS.search(path).groups()
        commits = self.commits.get(repository, {})
        commit = next(reversed(commits), None) if revision == "main" else revision
        if commit not in commits or (kind == "resolve" and name not in commits[commit]):
            return Response(status=404)
        if kind == "resolve":
            return self._file(commits[commit][name], commit, headers)
        tree = [entry(path, content) for path, content in commits[commit].items() if path.startswith(name)]
        return Response(json.dumps(tree if kind == "tree" else {"id": repository, "sha": commit}).encode())

    def _file(self, content, commit, asked):
        wanted = asked.get("Range")
        start = int(wanted.removeprefix("bytes=").removesuffix("-")) if wanted else 0
        if start >= len(content):
            return Response(status=416)
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": commit}
        if wanted:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        body = content[start:][: self.cut_after]
        self.sent += len(body) * (asked["Method"] == "GET")
        return Response(body, 206 if wanted else 200, claimed_length=len(content) - start, headers=headers)


def entry(path, content):
    """A file as the hub lists it."""
    blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
    large = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
    listed = {"type": "file", "path": path, "size": len(content), "oid": blob}
    return listed if path.endswith(".json") else listed | {"lfs": large}
