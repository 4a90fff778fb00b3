"""A model on loopback that says what a Python function tells it to, and records each request.

It speaks as much of Anthropic's streamed Messages protocol as DSH needs.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any, Self
from uuid import uuid4

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Result:
    """What a tool answered."""

    text: str
    is_error: bool


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    stop_reason: str | None = None  # By default, what the calls imply.


@dataclass(frozen=True, slots=True)
class Request:
    session: str  # The id of the agent that asks.
    body: Json = field(repr=False)

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def system(self) -> str:
        """The system prompt in force. Some models get a changed one inside the history."""
        updates = [turn["content"] for turn in self.body["messages"] if turn["role"] == "system"]
        texts = [_text(content) for content in (self.body.get("system", ""), *updates)]
        return next((text for text in reversed(texts) if text), "")

    @property
    def tools(self) -> list[str]:
        return sorted(tool["name"] for tool in self.body.get("tools", ()))

    @property
    def texts(self) -> list[str]:
        """Each text in the user's role, oldest first: prompts, host context, agents' messages."""
        return [block["text"] for block in self._blocks("text")]

    @property
    def results(self) -> list[Result]:
        """Each tool result in the history, oldest first."""
        return [
            Result(_text(block.get("content", "")), block.get("is_error", False))
            for block in self._blocks("tool_result")
        ]

    def _blocks(self, kind: str) -> list[Json]:
        contents = (turn["content"] for turn in self.body["messages"] if turn["role"] == "user")
        return [block for content in contents for block in _list(content) if block["type"] == kind]


Script = Callable[[Request], Reply]


class ScriptedModel:
    """Serves while its `with` block lasts. Give DSH `url` as `DEEPSEEK_BASE_URL`."""

    def __init__(self, script: Script) -> None:
        self.script = script  # Called on a thread of the request's own, so it may block.
        self.requests: list[Request] = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                request = Request(self.headers.get("x-deepseek-harness-session-id", ""), body)
                model.requests.append(request)
                events = _events(request, model.script(request))
                stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
                with suppress(ConnectionError):  # DSH hangs up on a request that it cancels.
                    self.send_response(200)
                    self.send_header("content-type", "text/event-stream")
                    self.end_headers()
                    self.wfile.write(stream.encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def _list(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: str | list[Json]) -> str:
    return "\n".join(block["text"] for block in _list(content) if block["type"] == "text")


def _events(request: Request, reply: Reply) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid4().hex}", "role": "assistant", "model": request.model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, (block, delta) in enumerate(_content(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop_reason = reply.stop_reason or ("tool_use" if reply.calls else "end_turn")
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}


def _content(reply: Reply) -> Iterator[tuple[Json, Json]]:
    if reply.text:
        yield {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    for call in reply.calls:
        yield (
            {"type": "tool_use", "id": f"call_{uuid4().hex}", "name": call.tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(dict(call.arguments))},
        )
