"""One run of the user's DSH with the probe inside, which stands in for models and tools.

DSH starts from the real home, so the profile and the patches are the user's own. One more patch
adds the probe, and moves or switches off what would leave a trace.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec.structs import replace

from obagent.diagnostics import BrokenEnvironment, Diagnostic, Related, refusal
from obagent.hosts.dsh import rows
from obagent.hosts.dsh.conflicts import PREDECESSORS
from obagent.hosts.dsh.home import Home
from obagent.hosts.dsh.rows import Row
from obagent.hosts.program import Program
from obagent.hosts.trial import Job, Visit
from obagent.plan.names import MAIN
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

_PROBE = Path(__file__).with_name("probe") / "index.mjs"
_SECONDS_TO_START = 180  # MCP servers may have to be downloaded first.
_SECONDS_PER_AGENT = 2
_AGENTS_PER_PROCESS = 200  # With fewer, starting another DSH costs more than it saves.
_MOST_PROCESSES = 4
_DSH = "@deepseek-ai/dsh-"
_SWITCHED_OFF = {
    _DSH + name
    for name in (
        # These read a task or a protocol from standard input.
        *("acp", "acp-app", "headless", "headless/startup", "sdk-app", "sdk-jsonrpc-server"),
        # These write to the workspace, watch files or report to a server.
        *("workspace-changes", "hmr", "session-telemetry-otel", "host-product-telemetry-otel"),
        # These take time for each agent, and have no say in its tools or in obagent's prompt.
        *(
            "session-checkpoint-policy",
            "session-projection-cache",
            "llm-retry",
            "goal-round-driver",
        ),
        *("agent-instructions", "skill-filesystem", "session-title-first-prompt-llm"),
    )
}


def profile_names(home: Home) -> list[str]:
    """Name each profile that `dsh` can start. DSH sets up `headless` where there is none."""
    found = [folder.name for folder in home.profiles() if folder.name.lower() != "desktop"]
    return found or ["headless"]


class ProfileTrial:
    def __init__(self, dsh: Program, home: Home, profile: str, preset: str | None) -> None:
        self.dsh, self.home, self.profile, self.preset = dsh, home, profile, preset
        self.name = f"profile {profile}"
        with TemporaryDirectory(prefix="obagent-") as scratch:
            dump = self._dsh(Path(scratch), ["--dump-config"], _SECONDS_TO_START, {})
        listing = parse_yaml(
            Source(f"the profile {profile}", dump), keep_tags=True, merge_keys=False
        )
        self.plugins = [*rows.members(listing.data)]  # As all the patches leave them.

    def run(self, job: Job, advance: Callable[[int], None]) -> list[Visit]:
        if job.with_obagent and (loop := next(filter(rows.is_unguarded_loop, self.plugins), None)):
            message = f"the profile `{self.profile}` has an agent loop that runs without obagent"
            help = f"add `{rows.SERVICE}` to the `inject` of `{loop.get('id')}` in its patch file"
            raise refusal("not-enforced", message, None, help)
        agents = sum(session.agents for session in job.sessions)
        count = max(1, min(agents // _AGENTS_PER_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES))
        seconds = _SECONDS_TO_START + _SECONDS_PER_AGENT * agents
        with TemporaryDirectory(prefix="obagent-") as name, ThreadPoolExecutor(count) as pool:
            Path(name, "job").write_bytes(msgspec.json.encode(job))
            folders = [Path(name, f"dsh-{number}") for number in range(count)]
            runs: list[Future[dict[int, Visit]]] = []
            seen = 0
            while len(runs) < count or not all(run.done() for run in runs):
                # Each DSH rewrites a file of the profile as it starts, so they start in turn.
                if len(runs) < count and (
                    not runs or runs[-1].done() or (folders[len(runs) - 1] / "progress").exists()
                ):
                    runs.append(pool.submit(self._probe, job, folders[len(runs)], seconds))
                time.sleep(0.02)
                before, seen = seen, sum(map(_progress, folders))
                advance(seen - before)
            visits = {number: visit for run in runs for number, visit in run.result().items()}
            return [visits[number] for number in range(len(visits))]

    def _probe(self, job: Job, scratch: Path, seconds: int) -> dict[int, Visit]:
        """Run one DSH, which takes on each session that no other has."""
        scratch.mkdir()
        config = {name: str(scratch / name) for name in ("report", "progress")}
        probe = {
            "id": "obagent-probe",
            "name": str(_PROBE),
            "config": {**config, "job": str(scratch.with_name("job")), "preset": self.preset},
        }
        patch = [*self._overrides(scratch, job.with_obagent), {"insert": [probe]}]
        # This is how DSH holds a `!!js` value once it has read one.
        text = json.dumps(patch, default=lambda tagged: {"__jsExpr": tagged.text})
        (scratch / "patch.json").write_text(text, "utf-8")
        self._dsh(scratch, ["--patch", str(scratch / "patch.json")], seconds, job.environment)
        if not (scratch / "report").exists():
            raise self._failure("stopped early", scratch)
        return msgspec.json.decode((scratch / "report").read_bytes(), type=dict[int, Visit])

    def servers(self) -> Iterator[str]:
        for plugin in self.plugins:
            config = plugin.get("config")
            is_client = plugin.get("name") == _DSH + "mcp-client" and not plugin.get("disabled")
            if is_client and type(config) is dict and isinstance(config.get("serverName"), str):
                yield config["serverName"]

    def failure(self, message: str) -> Diagnostic:
        return Diagnostic(
            code="dsh-failed",
            message=f"on the profile `{self.profile}`, DSH {message}",
            help=f"see whether `dsh --profile {self.profile}` starts, or pick another `--profile`",
        )

    def _overrides(self, scratch: Path, with_obagent: bool) -> Iterator[Row]:
        settings: dict[str, dict[str, Any]] = {
            _DSH + "session-persistence-jsonl": {
                "root": str(scratch / "sessions"),
                "compression": "none",
            },
            _DSH + "storage-json": {"root": str(scratch / "storages")},
            _DSH + "spill-local": {"root": str(scratch / "spill")},
            _DSH + "session-query-sqlite": {"path": ":memory:"},
            _DSH + "host-webserver": {"host": "127.0.0.1", "port": 0},
            rows.LOOP_MODULE: {"agents": []},
            _DSH + "web-app": {"openBrowser": False, "printUrl": False},
        }
        for plugin in self.plugins:
            id, name, config = plugin.get("id"), str(plugin.get("name")), plugin.get("config")
            if id is None and (name in settings or name in _SWITCHED_OFF):
                message = f"the profile `{self.profile}` loads `{name}` in a row with no `id`"
                help = "give that row an id, so that a trial can keep it from leaving traces"
                raise BrokenEnvironment(Diagnostic(code="dsh-failed", message=message, help=help))
            adds_policy = id in rows.OWN_IDS or name.partition("/")[0] in PREDECESSORS
            if name in _SWITCHED_OFF or (adds_policy and not with_obagent):
                yield {"id": id, "disabled": True}
            elif name in settings:
                own = config if isinstance(config, dict) else {}
                yield {"id": id, "config": own | settings[name]}
            if name == rows.LOOP_MODULE:
                waits = rows.services(plugin) if with_obagent else rows.other_services(plugin)
                yield {"id": id, "inject": [*waits, "obagentProbe"]}

    def _dsh(self, scratch: Path, arguments: list[str], seconds: int, added: dict[str, str]) -> str:
        # Files, not pipes: a server that DSH started could hold a pipe open after DSH has gone.
        with (scratch / "out").open("wb") as out, (scratch / "err").open("wb") as err:
            try:
                done = subprocess.run(
                    [self.dsh.path, "--profile", self.profile, *arguments],
                    env=self._environment() | added,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    timeout=seconds,
                )
            except subprocess.TimeoutExpired:
                raise self._failure(f"didn't finish in {seconds} seconds", scratch) from None
        if done.returncode:
            raise self._failure(f"exited with status {done.returncode}", scratch)
        return (scratch / "out").read_text("utf-8", "replace")

    def _environment(self) -> dict[str, str]:
        # Neutral, not absent: DSH fills absent variables from `.env` files.
        selection = {"OBAGENT_SELECT": "", "OBAGENT_AGENT": MAIN}
        own = {"DSH_HOME": str(self.home.folder), "DSH_TELEMETRY_DISABLED": "1"}
        return {**os.environ, **selection, **own}

    def _failure(self, what: str, scratch: Path) -> BrokenEnvironment:
        lines = (scratch / "err").read_text("utf-8", "replace").splitlines()
        said = [
            line.strip() for line in lines if line.strip() and not line.strip().startswith("at ")
        ]
        related = tuple(Related(line[:300]) for line in said[:12])
        return BrokenEnvironment(replace(self.failure(what), related=related))


def _progress(scratch: Path) -> int:
    """The probe makes the file when DSH has started, and adds a byte for each agent."""
    file = scratch / "progress"
    return file.stat().st_size if file.exists() else 0
