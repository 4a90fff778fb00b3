"""Starts the user's Claude Code for one turn, cut off from every real model."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.guard.claude_code.client import user_home
from obagent.hosts import scripted
from obagent.hosts.claude_code.arguments import Json
from obagent.hosts.claude_code.faults import imposed
from obagent.hosts.program import Program
from obagent.hosts.trial import Job, Session

_PROBE = Path(__file__).with_name("probe")
_CLOUDS = "ANTHROPIC_AWS ANTHROPIC_GOOGLE_CLOUD BEDROCK FOUNDRY GATEWAY GATEWAY_AUTH MANTLE VERTEX"
_PROVIDERS = [f"CLAUDE_CODE_USE_{name}" for name in _CLOUDS.split()]


def launch(
    program: Program, job: Job, session: Session, prompt: str, model_url: str, notes: Path
) -> str:
    """Return all that it printed. The probe writes into `notes`."""
    if node := imposed(("ANTHROPIC_BASE_URL", *_PROVIDERS)):
        raise BrokenEnvironment(
            Diagnostic(
                code="host-failed",
                message="this would send a trial's requests to a real model",
                at=node.key_at,
                help="try the plan on a machine without this setting",
            )
        )
    ours = {
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_AUTH_TOKEN": "scripted",
        "ANTHROPIC_API_KEY": "scripted",
        **dict.fromkeys(_PROVIDERS, ""),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_ENABLE_TELEMETRY": "",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "ENABLE_TOOL_SEARCH": "false",  # Otherwise some tools are only named in a message.
        "OBAGENT_PROBE": str(notes),
        "OBAGENT_SELECT": ",".join(session.select or ()),
        **scripted.offline(job.with_obagent),
        **job.environment,
    }
    # These settings outrank the user's, whose `env` would outrank the process's.
    settings: Json = {"env": ours, "apiKeyHelper": "", "skipWebFetchPreflight": True}
    argv = [program.path, "-p", prompt, "--no-session-persistence", "--permission-mode=manual"]
    if job.with_obagent:
        argv += ["--plugin-dir", str(_PROBE)]
        calls = [
            *session.calls,
            *(c for child in session.children for c in child.calls),
        ]
        settings["permissions"] = {"allow": sorted({call.tool for call in calls if call.runs})}
    else:
        settings["disableAllHooks"] = True
    with _passing_session() as id:
        done = subprocess.run(
            [*argv, "--session-id", id, "--settings", json.dumps(settings)],
            cwd=session.cwd,
            env={**os.environ, **ours},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    return done.stdout + done.stderr


@contextmanager
def _passing_session() -> Iterator[str]:
    """Even without persistence, Claude Code keeps folders by a session's id."""
    id, home = str(uuid4()), Path(user_home())
    try:
        yield id
    finally:
        shutil.rmtree(home / "session-env" / id, ignore_errors=True)
        for folder in [*home.glob(f"projects/*/{id}")]:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # The project has sessions of the user's too.
                folder.parent.rmdir()
