"""Runs the user's OpenCode against a scripted model on loopback."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from click import unstyle

from obagent.diagnostics import Diagnostic
from obagent.guard.opencode.instance import ASIDE, Json, plan_names
from obagent.guard.opencode.messages import STAND_IN, route_of
from obagent.hosts import scripted
from obagent.hosts.program import Program
from obagent.hosts.trial import Attempt, Call, Job, Sight, Start, Visit
from obagent.hosts.turn import Agent, Turn
from obagent.policy.inventory import host_table
from obagent.source import jsonc
from obagent.source.text import Source

_PROBE = Path(__file__).with_name("probe") / "index.mjs"
_NAME, _MODEL = STAND_IN.split("/")  # The first also names the trial's command and its own agent.
_STOPPED = "it would have run"  # As the probe says.
_CONTENT = "OPENCODE_CONFIG_CONTENT"
_ERRORS = ("--print-logs", "--log-level", "ERROR")  # Otherwise it says only "Unexpected error".


class OpenCodeTrial:
    name = ""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._servers: list[str] = []

    def run(self, job: Job, advance: Callable[[int], None]) -> list[Visit]:
        visits = []
        for turn in _Turn.each(job, advance):
            visits.append(turn.take(self.program))
            self._servers += turn.servers()
        return visits

    def servers(self) -> Iterable[str]:
        return self._servers

    def failure(self, message: str) -> Diagnostic:
        help = "see that `opencode run hello` works in this folder"
        return Diagnostic(code="host-failed", message=f"OpenCode {message}", help=help)


class _Turn(Turn):
    reader, need_a_child = "read", ("task",)

    def noted(self, name: str) -> list[Any]:
        file = self.notes / name
        return [*map(json.loads, file.read_bytes().splitlines())] if file.exists() else []

    def servers(self) -> list[str]:
        return [name for settings in self.noted("settings") for name in settings["servers"]]

    def entries(self) -> dict[str, str]:
        """Each entry that obagent's plugin has defined, with the name of its agent."""
        names = (name for settings in self.noted("settings") for name in settings["entries"])
        return {name.removeprefix(ASIDE): name for name in names}

    def name_of(self, tool: str) -> str:
        is_own = tool in host_table("opencode").aliases
        return tool if is_own else (*plan_names(tool, (*self.servers(),)), tool)[0]

    def has_probe(self) -> bool:
        return bool(self.noted("settings"))

    def hidden(self, agent: Agent, request: scripted.Request) -> list[str]:
        """Those that obagent hides. What the user's own rules hide is not the plan's affair."""
        return sorted({tool for tool, hidden in self.noted(f"{agent.script}.tools") if hidden})

    def starting(self, start: Start, prompt: str) -> Call:
        kind = self.entries().get(start.entry, ASIDE + start.entry) if start.entry else _NAME
        given: Json = {"subagent_type": kind, "description": "verify", "prompt": prompt}
        return Call("task", given, runs=True)

    def attempt(self, agent: Agent, call: scripted.Call) -> Attempt:
        tool, result = self.name_of(call.tool), agent.result(call)
        if result.is_error:
            return Attempt(tool, False, None if result.text == _STOPPED else result.text)
        return Attempt(tool, False, None, result.text)

    def sight(self, agent: Agent, *, is_entry: bool = False) -> Sight:
        first, aliases = agent.script.requests[0], host_table("opencode").aliases
        known = {*map(self.name_of, (*self.hidden(agent, first), *first.tools))}
        if not self.job.with_obagent:  # For an inventory, which speaks the plan's names.
            tools = {self.name_of(tool) for tool, _ in self.noted(f"{agent.script}.tools")}
            known = {name for tool in tools for name in aliases.get(tool, (tool,))}
        task = (t["description"] for t in first.body.get("tools", ()) if t["name"] == "task")
        listed = {*re.findall(r"^- (\S+): ", "".join(task), re.MULTILINE)}
        children = (f"subagent_{id}" for id, name in self.entries().items() if name in listed)
        model, cwd = self.noted(f"{agent.script}.model")[0], self.session.cwd
        variables = {"model": model["modelID"], "provider": model["providerID"]}
        return Sight(
            known=sorted(known),
            offered=[*map(self.name_of, first.tools), *children],
            attempts=[self.attempt(agent, call) for call in agent.tries],
            outcomes=[self.attempt(agent, call) for call in agent.made],
            text=first.text,
            variables={"cwd": os.path.realpath(cwd), **variables},
            providers=self.noted("providers"),
            route=route_of(model),
            cwd=cwd,
            reasoning_effort=model.get("variant"),
            max_tokens=first.body.get("max_tokens"),
        )

    def launch(self, program: Program, prompt: str) -> str:
        said = self._launch(program, {"prompt": prompt})
        # The user's own model may be one that needs a key, or the network, to be listed.
        if "ProviderModelNotFoundError" in said and not self.noted(f"{prompt}.model"):
            (self.notes / "settings").unlink(missing_ok=True)
            return self._launch(program, {"prompt": prompt, "startOn": STAND_IN})
        return said

    def _launch(self, program: Program, command: Json) -> str:
        probe = {"url": self.model.url, "notes": str(self.notes), **command}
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
            [program.path, "run", "--title", "obagent", "--command", _NAME, *_ERRORS],
            cwd=self.session.cwd,
            env={**os.environ, **ours},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        said = re.sub(r'(?m)^timestamp=.*? error="(.*?)"(?: cause=.*)?$', r"\1", done.stderr)
        return "it loads no plugin here. " * (not self.has_probe()) + unstyle(done.stdout + said)


def _with_probe(text: str) -> str:
    """Add it to the settings that OpenCode reads last."""
    theirs: Any = jsonc.parse(Source(_CONTENT, text)).data
    return json.dumps(theirs | {"plugin": [*theirs.get("plugin", ()), _PROBE.as_uri()]})
