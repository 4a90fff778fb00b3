"""The tools and prompt variables that a user's DSH really has."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.hosts.dsh.trial import Job, Session, Trial
from obagent.source.edit import rewrite
from obagent.source.reader import display_name, read_bytes
from obagent.source.text import decode
from obagent.source.write import write_atomically
from obagent.source.yaml import parse_yaml

FORMAT = "obagent.inventory/1"
_MCP_CLIENT = "@deepseek-ai/dsh-mcp-client"


class Scan(Struct, frozen=True):
    tools: list[str]
    prompt_variables: list[str]
    warnings: list[Diagnostic]

    def write(self, file: Path) -> None:
        """Save the inventory. An earlier one keeps its comments; any other file is refused."""
        name = display_name(file)
        old = read_bytes(file) if file.exists() else b""
        found = parse_yaml(decode(name, old))
        if found.data is not None and found.nearest("format").data != FORMAT:
            message, help = f"`{name}` is not an inventory", "name another file with `-o`"
            raise BrokenEnvironment(Diagnostic(code="already-exists", message=message, help=help))
        wanted = {"format": FORMAT, "tools": self.tools, "promptVariables": self.prompt_variables}
        if file.suffix == ".json":
            write_atomically(file, json.dumps(wanted, indent=2).encode() + b"\n")
        else:
            write_atomically(file, rewrite(old, name, wanted))


def scan(trials: Sequence[Trial]) -> Scan:
    """Unite what each profile has under each of its presets, with obagent switched off."""
    tools: set[str] = set()
    variables: set[str] = set()
    job = Job([Session(str(Path.cwd()))], presets=None, try_tools=False)
    for trial in trials:
        for visit in trial.run(job, with_obagent=False):
            if (sight := visit.main.sight) is None:
                message = f"no session starts on the profile `{trial.profile}`: {visit.main.error}"
                help = "repair that profile, or pick another `--profile`"
                raise BrokenEnvironment(Diagnostic(code="dsh-failed", message=message, help=help))
            tools.update(sight.known)
            variables.update(sight.variables)
    warnings = dict.fromkeys(found for trial in trials for found in _silent_servers(trial, tools))
    return Scan(sorted(tools), sorted(variables), [*warnings])


def _silent_servers(trial: Trial, tools: set[str]) -> Iterator[Diagnostic]:
    """DSH starts without a server that it can't reach."""
    for plugin in trial.plugins:
        config = plugin.get("config")
        if plugin.get("name") != _MCP_CLIENT or plugin.get("disabled") or type(config) is not dict:
            continue
        server = config.get("serverName")
        if isinstance(server, str) and not any(t.startswith(f"mcp__{server}__") for t in tools):
            yield Diagnostic(
                severity="warning",
                code="silent-server",
                message=f"the MCP server `{server}` gave no tools",
                help="if it has some, get it running and scan again",
            )
