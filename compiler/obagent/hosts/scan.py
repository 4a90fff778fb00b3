"""The tools and prompt variables that a user's host really has."""

import json
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.hosts.trial import Job, Session, Trial
from obagent.source.edit import rewrite
from obagent.source.reader import display_name, read_bytes
from obagent.source.text import decode
from obagent.source.write import write_atomically
from obagent.source.yaml import parse_yaml

FORMAT = "obagent.inventory/1"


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
    """Unite what each set-up has, with obagent switched off."""
    tools: set[str] = set()
    variables: set[str] = set()
    job = Job([Session(str(Path.cwd()))], with_obagent=False)
    for trial in trials:
        for visit in trial.run(job, lambda _: None):
            if (sight := visit.main.sight) is None:
                raise BrokenEnvironment(trial.failure(f"starts no session: {visit.main.error}"))
            tools.update(sight.known)
            variables.update(sight.variables)
    # A host starts without a server that it can't reach.
    warnings = [
        Diagnostic(
            severity="warning",
            code="silent-server",
            message=f"the MCP server `{server}` gave no tools",
            help="if it has some, get it running and scan again",
        )
        for server in dict.fromkeys(name for trial in trials for name in trial.servers())
        if not any(tool.startswith(f"mcp__{server}__") for tool in tools)
    ]
    return Scan(sorted(tools), sorted(variables), warnings)
