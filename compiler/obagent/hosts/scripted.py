"""A model on loopback that says what a Python function tells it to, and records each request.

It speaks as much of Anthropic's streamed Messages protocol as the hosts need.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
    id: str = ""  # By default, a random one.


@dataclass(frozen=True, slots=True)
class Result:
    """What a tool answered."""

    text: str
    is_error: bool
    id: str = field(default="", compare=False)  # The call's.


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    stop_reason: str | None = None  # By default, what the calls imply.


@dataclass(frozen=True, slots=True)
class Request:
    session: str  # The id of the agent that asks, in DSH.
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
    def text(self) -> str:
        """All that the model reads, but for the tools and their results."""
        contents = (turn["content"] for turn in self.body["messages"])
        return "\n".join(map(_text, (self.body.get("system", ""), *contents)))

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
            Result(
                _text(block.get("content", "")), block.get("is_error", False), block["tool_use_id"]
            )
            for block in self._blocks("tool_result")
        ]

    def _blocks(self, kind: str) -> list[Json]:
        contents = (turn["content"] for turn in self.body["messages"] if turn["role"] == "user")
        return [block for content in contents for block in _list(content) if block["type"] == kind]


Step = Call | list[Call] | str | Reply


class Script(str):
    """A prompt that tells the model its steps, and afterwards the record of what its agent saw."""

    steps: list[Step | Callable[[Request], Step]]
    requests: list[Request]

    def __new__(cls, steps: Iterable[Step | Callable[[Request], Step]]) -> Self:
        script = super().__new__(cls, f"script-{uuid4().hex}")
        script.steps, script.requests = list(steps), []
        return script

    @property
    def tools(self) -> list[str]:
        return self.requests[0].tools

    @property
    def system(self) -> str:
        return self.requests[0].system

    @property
    def session(self) -> str:
        return self.requests[0].session

    @property
    def results(self) -> list[Result]:
        """The results of this script's own calls."""
        return self.requests[-1].results[len(self.requests[0].results) :]

    @property
    def heard(self) -> str:
        """All the text in the user's role, as of the last request."""
        return "\n".join(self.requests[-1].texts)

    def answer(self, request: Request) -> Reply:
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else "Done."
        step = step(request) if callable(step) else step
        if isinstance(step, str):
            return Reply(step)
        if isinstance(step, Reply):
            return step
        return Reply(calls=step if isinstance(step, list) else [step])


class ScriptedModel:
    """Serves while its `with` block lasts. Give the host `url` as its provider's address."""

    def __init__(self, answer: Callable[[Request], Reply] | None = None) -> None:
        """`answer` may block. By default, the last script that a request names answers it."""
        self.answer = answer or self._follow_script
        self._scripts: dict[str, Script] = {}
        self.requests: list[Request] = []
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                data = self.rfile.read(int(self.headers.get("content-length", 0)))
                if not self.path.partition("?")[0].endswith("/messages"):
                    self.send_error(404)
                    return
                body = json.loads(data)
                request = Request(self.headers.get("x-deepseek-harness-session-id", ""), body)
                model.requests.append(request)
                events = _events(request, model.answer(request))
                stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
                with suppress(ConnectionError):  # A host hangs up on a request that it cancels.
                    self.send_response(200)
                    self.send_header("content-type", "text/event-stream")
                    self.end_headers()
                    self.wfile.write(stream.encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def script(self, *steps: Step | Callable[[Request], Step]) -> Script:
        script = Script(steps)
        self._scripts[str(script)] = script
        return script

    def _follow_script(self, request: Request) -> Reply:
        names = re.findall(r"script-[0-9a-f]{32}", "\n".join(request.texts))
        return self._scripts[names[-1]].answer(request) if names else Reply("Done.")

    def __enter__(self) -> Self:
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def offline(entirely: bool) -> dict[str, str]:
    """Variables with which a host reaches this model past any proxy, and perhaps nothing else."""
    proxies = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy") if entirely else ()
    nowhere = dict.fromkeys(proxies, "http://127.0.0.1:9")
    return nowhere | dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost")


def _list(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content: str | list[Json]) -> str:
    return "\n".join(block["text"] for block in _list(content) if block["type"] == "text")


def _events(request: Request, reply: Reply) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
    }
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
            {
                "type": "tool_use",
                "id": call.id or f"call_{uuid4().hex}",
                "name": call.tool,
                "input": {},
            },
            {"type": "input_json_delta", "partial_json": json.dumps(dict(call.arguments))},
        )
