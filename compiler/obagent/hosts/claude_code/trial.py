"""Runs the user's Claude Code against a scripted model on loopback."""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from obagent.diagnostics import Diagnostic, Refusal
from obagent.guard.claude_code.client import user_home
from obagent.guard.claude_code.session import OURS, UNKNOWN_MODEL
from obagent.hosts import scripted
from obagent.hosts.claude_code.arguments import Json, arguments_for
from obagent.hosts.claude_code.launch import launch
from obagent.hosts.program import Program
from obagent.hosts.trial import Attempt, Call, Job, Sight, Start, Visit
from obagent.hosts.turn import Agent, Turn
from obagent.policy.inventory import host_table
from obagent.source import jsonc
from obagent.source.reader import read_source

_SEARCHES = ("Glob", "Grep")  # Claude Code gives them only to a child that has no shell.
_REFUSED = re.compile(r"(obagent: |No such tool available).*?(?=</tool_use_error>|\Z)", re.DOTALL)


class ClaudeTrial:
    name = ""

    def __init__(self, program: Program) -> None:
        self.program = program

    def run(self, job: Job, advance: Callable[[int], None]) -> list[Visit]:
        return [turn.take(self.program) for turn in _Turn.each(job, advance)]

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


class _Turn(Turn):
    reader, need_a_child = "Read", ("Agent", "SendMessage")

    @cached_property
    def schemas(self) -> dict[str, Json]:
        return {}

    def launch(self, program: Program, prompt: str) -> str:
        return launch(program, self.job, self.session, prompt, self.model.url, self.notes)

    def pool(self) -> list[str]:
        """Every tool. None is known unless the probe has loaded."""
        with suppress(OSError, ValueError):
            return [tool["name"] for tool in json.loads((self.notes / "tools.json").read_bytes())]
        return []

    def has_probe(self) -> bool:
        return bool(self.pool())

    def hidden(self, agent: Agent, request: scripted.Request) -> list[str]:
        for tool in request.body.get("tools", ()):  # Only a request has the schemas.
            self.schemas[tool["name"]] = tool.get("input_schema", {})
        return [tool for tool in self.pool() if tool not in request.tools]

    def arguments(self, call: Call) -> Json:
        schema = self.schemas.get(call.tool, {})
        return arguments_for(call.tool, schema, call.arguments, self.session.cwd)

    def starting(self, start: Start, prompt: str) -> Call:
        kind = start.entry or "general-purpose"
        given: Json = {"subagent_type": kind, "prompt": prompt, "run_in_background": False}
        return Call("Agent", {"description": "verify", **given}, runs=True)

    def attempt(self, agent: Agent, call: scripted.Call) -> Attempt:
        """The probe sees all but the calls that Claude Code refuses out of hand."""
        seen = Attempt(call.tool, False, agent.result(call).text)
        with suppress(OSError):
            seen = msgspec.json.decode((self.notes / f"{call.id}.json").read_bytes(), type=Attempt)
        reason = _REFUSED.search(seen.refusal or "")
        return msgspec.structs.replace(seen, refusal=reason[0]) if reason else seen

    def sight(self, agent: Agent, *, is_entry: bool = False) -> Sight:
        first, cwd = agent.script.requests[0], self.session.cwd
        agents = re.findall(rf"^- {OURS}(\w+): ", first.text, re.MULTILINE)
        searches = _SEARCHES if is_entry and "Bash" not in first.tools else ()
        model = first.model if is_entry else UNKNOWN_MODEL
        # A call that fails Claude Code's check of its arguments shows nothing.
        attempts = [self.attempt(agent, call) for call in agent.tries]
        known = {*self.pool(), *first.tools, *searches}
        if not self.job.with_obagent:  # For an inventory, which speaks the plan's names.
            aliases = host_table("claude-code").aliases
            known = {name for tool in (*known, *_SEARCHES) for name in aliases.get(tool, (tool,))}
        return Sight(
            known=sorted(known),
            offered=[*first.tools, *(f"subagent_{id}" for id in agents)],
            attempts=[a for a in attempts if a.refusal is None or _REFUSED.match(a.refusal)],
            outcomes=[self.attempt(agent, call) for call in agent.made],
            text=first.text,
            variables={"cwd": os.path.realpath(cwd), "model": model, "provider": "anthropic"},
            route=f"anthropic/{first.model}",
            cwd=cwd,
            reasoning_effort=first.body.get("output_config", {}).get("effort"),
        )
