"""Loopback stand-ins for a chat API and for download hosts."""

import base64
import io
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


@dataclass
class Response:
    body: bytes = b""
    status: int = 200
    content_type: str = "application/octet-stream"
    claimed_length: int | None = None  # more than the body: a transfer that is cut short
    headers: dict | None = None


class _Server:
    def __enter__(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.headers["Method"] = self.command
                response = owner.answer(unquote(self.path), body, self.headers)
                self.send_response(response.status)
                self.send_header("Content-Type", response.content_type)
                self.send_header("Content-Length", str(response.claimed_length or len(response.body)))
                for name, value in (response.headers or {}).items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(response.body)

            do_POST = do_HEAD = do_GET

            def log_message(self, *args):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, *args):  # a client that gave up
                pass

        self._http = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def answer(self, path, body, headers):
        return self.respond(path, body)

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()


class FileServer(_Server):
    """Serves ``files``: by path, bytes, a Response, or a list of those to give in turn (the last repeats)."""

    def __init__(self):
        self.files = {}
        self.requests = []

    def respond(self, path, body):
        self.requests.append(path)
        answer = self.files.get(path, Response(status=404))
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        return answer if isinstance(answer, Response) else Response(answer)


@dataclass
class ChatRequest:
    payload: dict

    def _parts(self, roles):
        for message in self.payload["messages"]:
            if message["role"] in roles:
                content = message["content"]
                yield from [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def system(self):
        return "".join(part["text"] for part in self._parts({"system", "developer"}))

    @property
    def text(self):
        return "".join(part["text"] for part in self._parts({"user"}) if part["type"] == "text")

    @property
    def images(self):
        from PIL import Image

        urls = [part["image_url"]["url"] for part in self._parts({"user"}) if part["type"] == "image_url"]
        return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


class ChatServer(_Server):
    """An OpenAI-style API. ``reply`` maps a ChatRequest to text, (text, finish reason) or a Response."""

    def __init__(self, reply=lambda request: "yes", keep_requests=True):
        self.reply = reply
        self.keep_requests = keep_requests
        self.requests = []

    def respond(self, path, body):
        request = ChatRequest(json.loads(body))
        if self.keep_requests:
            self.requests.append(request)
        answer = self.reply(request)
        if isinstance(answer, Response):
            return answer
        text, finish_reason = answer if isinstance(answer, tuple) else (answer, "stop")
        completion = {
            "id": "loopback",
            "object": "chat.completion",
            "created": 0,
            "model": request.payload["model"],
            "choices": [
                {
                    "index": 0,
                    "message": {"role": "assistant", "content": text},
                    "finish_reason": finish_reason,
                }
            ],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        return Response(json.dumps(completion).encode(), content_type="application/json")


def _json(document, status=200):
    # The header keeps the clients' own pauses between retries short.
    return Response(
        json.dumps(document).encode(), status, "application/json", headers={"retry-after-ms": "1"}
    )


def _error(status, code, message):
    return _json({"error": {"message": message, "type": "invalid_request_error", "code": code}}, status)


def _choices(*choices):
    return _json(
        {"id": "loopback", "object": "chat.completion", "created": 0, "model": "m", "choices": choices}
    )


def _choice(finish_reason="stop", **message):
    return {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}


# Each way in which a service fails, with words that the user must be shown.
FAULTS = {
    "401": (_error(401, "invalid_api_key", "Incorrect API key provided"), "Incorrect API key"),
    "429": (_error(429, "rate_limit_exceeded", "Rate limit reached for requests"), "Rate limit reached"),
    "500": (_error(500, None, "The engine has died"), "The engine has died"),
    "window": (
        _error(400, "context_length_exceeded", "This model's maximum context length is 512 tokens"),
        "is 512 tokens",
    ),
    "llama.cpp's window": (
        _error(400, 400, "request (4972 tokens) exceeds the available context size (2048 tokens)"),
        "(2048 tokens)",
    ),
    "filter": (_error(400, "content_filter", "No. The prompt was filtered"), "prompt was filtered"),
    "filtered reply": (_choices(_choice("content_filter", content="left")), "content_filter"),
    "refusal": (_choices(_choice(content=None, refusal="No, I will not")), "I will not"),
    "null": (_choices(_choice(content=None)), "content is null"),
    "no choices": (_choices(), "no choices"),
    "error with 200": (_error(200, None, "The provider is overloaded"), "provider is overloaded"),
    "proxy's page": (
        Response(b"<html><h1>Please sign in</h1></html>", content_type="text/html"),
        "Please sign in",
    ),
}
