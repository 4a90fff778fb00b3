"""Runs the user's Claude Code against a scripted model on loopback."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from obagent.diagnostics import Diagnostic, Refusal
from obagent.guard.claude_code.client import user_home
from obagent.guard.claude_code.session import OURS, UNKNOWN_MODEL
from obagent.hosts import scripted
from obagent.hosts.claude_code.arguments import Json, arguments_for
from obagent.hosts.claude_code.launch import launch
from obagent.hosts.program import Program
from obagent.hosts.trial import Attempt, Call, Job, Observation, Session, Sight, Start, Visit
from obagent.policy.inventory import host_table
from obagent.source import jsonc
from obagent.source.reader import read_source

_AT_ONCE = 8  # Children. Claude Code refuses to run very many.
_SEARCHES = ("Glob", "Grep")  # Claude Code gives them only to a child that has no shell.
_NEED_A_CHILD = ("Agent", "SendMessage")
_REFUSED = re.compile(r"(obagent: |No such tool available).*?(?=</tool_use_error>|\Z)", re.DOTALL)


class ClaudeTrial:
    name = ""

    def __init__(self, program: Program) -> None:
        self.program = program

    def run(self, job: Job, advance: Callable[[int], None]) -> list[Visit]:
        visits = []
        for session in job.sessions:
            with scripted.ScriptedModel() as model, TemporaryDirectory() as notes:
                visits.append(_Turn(model, Path(notes), job, session, advance).take(self.program))
        return visits

    def servers(self) -> Iterable[str]:
        own = Path(user_home()) if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        for file in (own / ".claude.json", Path(".mcp.json")):
            with suppress(Refusal):
                root = jsonc.parse(read_source(file))
                for owner in (root, root.find("projects", str(Path.cwd()))):
                    servers = owner and owner.find("mcpServers")
                    yield from (
                        re.sub(r"[^\w-]", "_", name) for name in (servers.fields if servers else ())
                    )

    def failure(self, message: str) -> Diagnostic:
        help = "see that `claude -p hello` works in this folder"
        return Diagnostic(code="host-failed", message=f"Claude Code {message}", help=help)


class _Agent:
    """One agent's part in the script."""

    def __init__(
        self, turn: "_Turn", calls: Sequence[Call], brief: bool, *then: scripted.Step
    ) -> None:
        self.turn, self.calls, self.brief = turn, calls, brief
        self.tries: list[scripted.Call] = []
        self.made: list[scripted.Call] = []
        self.script = turn.model.script(self._first_step, *then)

    def _first_step(self, request: scripted.Request) -> scripted.Step:
        self.turn.advance(1)
        if not (pool := self.turn.pool()):
            self.script.steps.clear()
            return "Done."
        # Only a request has the schemas.
        self.turn.schemas |= {
            tool["name"]: tool.get("input_schema", {}) for tool in request.body.get("tools", ())
        }
        hidden = [tool for tool in pool if tool not in request.tools]
        shown = [tool for tool in request.tools if tool not in _NEED_A_CHILD]
        tools = hidden[:1] if self.brief else hidden + shown
        self.tries = [self.turn.call(Call(tool, {})) for tool in tools or ["Read"]]
        self.made = [*map(self.turn.call, self.calls)]
        return [*self.tries, *self.made]

    def attempt(self, call: scripted.Call) -> Attempt:
        """The probe sees all but the calls that Claude Code refuses out of hand."""
        results = (result for result in self.script.results if result.id == call.id)
        unseen = Attempt(call.tool, False, next((result.text for result in results), "no answer"))
        with suppress(OSError):
            unseen = msgspec.json.decode(
                (self.turn.notes / f"{call.id}.json").read_bytes(), type=Attempt
            )
        reason = _REFUSED.search(unseen.refusal or "")
        return msgspec.structs.replace(unseen, refusal=reason[0]) if reason else unseen

    def sight(self, *, is_entry: bool = False) -> Sight:
        first, cwd = self.script.requests[0], self.turn.session.cwd
        agents = re.findall(rf"^- {OURS}(\w+): ", first.text, re.MULTILINE)
        searches = _SEARCHES if is_entry and "Bash" not in first.tools else ()
        model = first.model if is_entry else UNKNOWN_MODEL
        # A call that fails Claude Code's check of its arguments shows nothing.
        attempts = [*map(self.attempt, self.tries)]
        known = {*self.turn.pool(), *first.tools, *searches}
        if not self.turn.job.with_obagent:  # For an inventory, which speaks the plan's names.
            aliases = host_table("claude-code").aliases
            known = {name for tool in (*known, *_SEARCHES) for name in aliases.get(tool, (tool,))}
        return Sight(
            known=sorted(known),
            offered=[*first.tools, *(f"subagent_{id}" for id in agents)],
            attempts=[a for a in attempts if a.refusal is None or _REFUSED.match(a.refusal)],
            outcomes=[*map(self.attempt, self.made)],
            text=first.text,
            variables={"cwd": os.path.realpath(cwd), "model": model, "provider": "anthropic"},
            route=f"anthropic/{first.model}",
            cwd=cwd,
            reasoning_effort=first.body.get("output_config", {}).get("effort"),
        )


class _Turn:
    def __init__(
        self,
        model: scripted.ScriptedModel,
        notes: Path,
        job: Job,
        session: Session,
        advance: Callable[[int], None],
    ) -> None:
        self.model, self.notes, self.job, self.session = model, notes, job, session
        self.advance, self._numbers = advance, count()
        self.schemas: dict[str, Json] = {}
        self._pool: list[str] = []

    def pool(self) -> list[str]:
        """Every tool. None is known unless the probe has loaded."""
        if not self._pool:
            with suppress(OSError, ValueError):
                tools = json.loads((self.notes / "tools.json").read_bytes())
                self._pool = [tool["name"] for tool in tools]
        return self._pool

    def call(self, call: Call) -> scripted.Call:
        schema = self.schemas.get(call.tool, {})
        arguments = arguments_for(call.tool, schema, call.arguments, self.session.cwd)
        id = f"{'run' if call.runs else 'try'}_{next(self._numbers)}"
        return scripted.Call(call.tool, arguments, id)

    def take(self, program: Program) -> Visit:
        session = self.session
        children = [_Agent(self, start.calls, start.brief) for start in session.children]
        starts = [*map(self._starting, session.children, children)]
        steps = (starts[n : n + _AT_ONCE] for n in range(0, len(starts), _AT_ONCE))
        main = _Agent(self, session.calls, session.brief, *steps)
        said = launch(program, self.job, session, main.script, self.model.url, self.notes)
        if not main.script.requests:
            return Visit(Observation(error=" ".join(said.split())[:600] or "it said nothing"))
        if self.job.with_obagent and not main.tries:
            return Visit(Observation(error="it loads no plugin here; see `obagent host status`"))
        seen = [
            Observation(child.sight(is_entry=bool(wanted.entry)))
            if child.script.requests
            else Observation(error=main.attempt(start).refusal or main.attempt(start).output)
            for wanted, start, child in zip(session.children, starts, children, strict=True)
        ]
        return Visit(Observation(main.sight()), seen)

    def _starting(self, start: Start, child: _Agent) -> scripted.Call:
        kind = start.entry or "general-purpose"
        given: Json = {"subagent_type": kind, "prompt": child.script, "run_in_background": False}
        return self.call(Call("Agent", {"description": "verify", **given}, runs=True))
