"""Runs the user's OpenCode against a scripted model on loopback."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from obagent.diagnostics import Diagnostic
from obagent.guard.opencode.instance import ASIDE, Json, plan_names
from obagent.guard.opencode.messages import STAND_IN, route_of
from obagent.hosts import scripted
from obagent.hosts.program import Program
from obagent.hosts.trial import Attempt, Call, Job, Observation, Session, Sight, Visit
from obagent.plan.host import Host
from obagent.source import jsonc
from obagent.source.text import Source

_PROBE = Path(__file__).with_name("probe") / "index.mjs"
_NAME, _MODEL = STAND_IN.split("/")  # The first also names the trial's command and its own agent.
_STOPPED = "it would have run"  # As the probe says.
_CONTENT = "OPENCODE_CONFIG_CONTENT"


class OpenCodeTrial:
    name = ""

    def __init__(self, program: Program, host: Host) -> None:
        self.program, self.host = program, host
        self._servers: list[str] = []

    def run(self, job: Job, advance: Callable[[int], None]) -> list[Visit]:
        visits = []
        for session in job.sessions:
            with scripted.ScriptedModel() as model, TemporaryDirectory() as notes:
                turn = _Turn(self.host, model, Path(notes), job, session, advance)
                visits.append(turn.take(self.program))
                self._servers += turn.servers()
        return visits

    def servers(self) -> Iterable[str]:
        return self._servers

    def failure(self, message: str) -> Diagnostic:
        help = "see that `opencode run hello` works in this folder"
        return Diagnostic(code="host-failed", message=f"OpenCode {message}", help=help)


class _Agent:
    """One agent's part in the script."""

    def __init__(
        self, turn: "_Turn", calls: Sequence[Call], brief: bool, *then: scripted.Step
    ) -> None:
        self.turn, self.brief = turn, brief
        self.tries: list[scripted.Call] = []
        self.made = [*map(turn.call, calls)]
        self.script = turn.model.script(self._first_step, *then)

    def _first_step(self, request: scripted.Request) -> scripted.Step:
        self.turn.advance(1)
        if not self.turn.job.with_obagent:
            return "Done."
        hidden, shown = self._hidden(), [tool for tool in request.tools if tool != "task"]
        tools = hidden[:1] if self.brief else hidden + shown
        self.tries = [self.turn.call(Call(tool, {})) for tool in tools or ["read"]]
        return [*self.tries, *self.made]

    def _hidden(self) -> list[str]:
        """Those that obagent hides. What the user's own rules hide is not the plan's affair."""
        rows = self.turn.noted(f"{self.script}.tools")
        return sorted({tool for tool, is_hidden in rows if is_hidden})

    def attempt(self, call: scripted.Call) -> Attempt:
        tool = self.turn.name_of(call.tool)
        result = next((result for result in self.script.results if result.id == call.id), None)
        if result is None or result.is_error:
            refusal = result.text if result else "no answer"
            return Attempt(tool, False, None if refusal == _STOPPED else refusal)
        return Attempt(tool, False, None, result.text)

    def sight(self) -> Sight:
        first, turn, host = self.script.requests[0], self.turn, self.turn.host
        known = {turn.name_of(tool) for tool in (*self._hidden(), *first.tools)}
        if not turn.job.with_obagent:  # An inventory has the plan's names.
            tools = {turn.name_of(tool) for tool, _ in turn.noted(f"{self.script}.tools")}
            known = {name for tool in tools for name in host.aliases.get(tool, (tool,))}
        task = (
            tool["description"] for tool in first.body.get("tools", ()) if tool["name"] == "task"
        )
        agents = {*re.findall(r"^- (\S+): ", "".join(task), re.MULTILINE)} & turn.entries().keys()
        model, cwd = turn.noted(f"{self.script}.model")[0], turn.session.cwd
        variables = {"model": model["modelID"], "provider": model["providerID"]}
        return Sight(
            known=sorted(known),
            offered=[
                *map(turn.name_of, first.tools),
                *(f"subagent_{turn.entries()[a]}" for a in agents),
            ],
            attempts=[*map(self.attempt, self.tries)],
            outcomes=[*map(self.attempt, self.made)],
            text=first.text,
            variables={"cwd": os.path.realpath(cwd), **variables},
            providers=turn.noted("providers"),
            route=route_of(model),
            cwd=cwd,
            reasoning_effort=model.get("variant"),
            max_tokens=first.body.get("max_tokens"),
        )


class _Turn:
    def __init__(
        self,
        host: Host,
        model: scripted.ScriptedModel,
        notes: Path,
        job: Job,
        session: Session,
        advance: Callable[[int], None],
    ) -> None:
        self.host, self.model, self.notes = host, model, notes
        self.job, self.session, self.advance, self._numbers = job, session, advance, count()

    def noted(self, name: str) -> list[Any]:
        file = self.notes / name
        return [*map(json.loads, file.read_bytes().splitlines())] if file.exists() else []

    def servers(self) -> list[str]:
        return [name for settings in self.noted("settings") for name in settings["servers"]]

    def entries(self) -> dict[str, str]:
        """The agents that obagent's plugin has defined, each with its entry's id."""
        names = (name for settings in self.noted("settings") for name in settings["entries"])
        return {name: name.removeprefix(ASIDE) for name in names}

    def name_of(self, tool: str) -> str:
        servers = () if tool in self.host.aliases else (*self.servers(),)
        return (*plan_names(tool, servers), tool)[0]

    def call(self, call: Call) -> scripted.Call:
        id = f"{'run' if call.runs else 'try'}_{next(self._numbers)}"
        return scripted.Call(call.tool, call.arguments, id)

    def take(self, program: Program) -> Visit:
        session, starts = self.session, list[scripted.Call]()
        children = [_Agent(self, start.calls, start.brief) for start in session.children]

        def start_children(_: scripted.Request) -> scripted.Step:
            names = {id: name for name, id in self.entries().items()}
            for start, child in zip(session.children, children, strict=True):
                kind = names.get(start.entry, ASIDE + start.entry) if start.entry else _NAME
                given: Json = {
                    "subagent_type": kind,
                    "description": "verify",
                    "prompt": child.script,
                }
                starts.append(self.call(Call("task", given, runs=True)))
            return starts or "Done."

        main = _Agent(self, session.calls, session.brief)
        main.script.steps.append(start_children)
        said = self._start(program, main.script)
        if not main.script.requests or len(starts) < len(children):
            why = "" if self.noted("settings") else "it loads no plugin here. "
            return Visit(
                Observation(error=(why + " ".join(said.split())[:600]) or "it said nothing")
            )
        seen = [
            Observation(child.sight())
            if child.script.requests
            else Observation(error=main.attempt(start).refusal or main.attempt(start).output)
            for start, child in zip(starts, children, strict=True)
        ]
        return Visit(Observation(main.sight()), seen)

    def _start(self, program: Program, prompt: str) -> str:
        probe = {"url": self.model.url, "notes": str(self.notes), "prompt": prompt}
        ours = {
            "OBAGENT_PROBE": json.dumps({**probe, "provider": _NAME, "model": _MODEL}),
            "OBAGENT_SELECT": ",".join(self.session.select or ()),
            _CONTENT: _with_probe(os.environ.get(_CONTENT) or "{}"),
            "OPENCODE_DB": ":memory:",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": "",
            "PWD": self.session.cwd,
            "npm_config_offline": "true",  # It installs a package into each folder of settings.
            "NO_COLOR": "1",
            **scripted.offline(self.job.with_obagent),
            **self.job.environment,
        }
        done = subprocess.run(
            [program.path, "run", "--title", "obagent", "--command", _NAME],
            cwd=self.session.cwd,
            env={**os.environ, **ours},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        return done.stdout + done.stderr


def _with_probe(text: str) -> str:
    """Add it to the settings that OpenCode reads last."""
    theirs: Any = jsonc.parse(Source(_CONTENT, text)).data
    return json.dumps(theirs | {"plugin": [*theirs.get("plugin", ()), _PROBE.as_uri()]})
