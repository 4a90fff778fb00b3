"""The same seeded subagents, written for obagent, CUE and ruler, and a CPU timer (POSIX)."""

import json
import os
import random
import subprocess
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TEAM = "Payments"
MODEL = "deepseek-official/deepseek-v4-pro"
WORDS = "review the change and report each risk with its file line cause test fix evidence".split()
MODES = (("one-shot",), ("continuable",), ("one-shot", "continuable"))
CLAUDE_TOOLS = {
    "filesystem.read": ("Glob", "Grep", "Read"),
    "filesystem.write": ("Edit", "Write"),
    "network.fetch": ("WebFetch",),
    "web.search": ("WebSearch",),
}
CUE_PROGRAM = """\
import ("list", "strings")

_bindings: {
	"filesystem.read": ["glob", "grep", "read", "read_image"]
	"filesystem.write": ["edit", "write"]
	"network.fetch": ["web_fetch"]
	"web.search": ["web_search"]
}
// Patterns, not disjunctions, and a set for the allowlist: the fastest spelling measured.
#Capability: =~"^(filesystem[.](read|write)|network[.]fetch|web[.]search)$"
#Entry: {
	when!:    string
	persona!: string
	modes: *["one-shot"] | [...=~"^(one-shot|continuable)$"]
	context:     *"fresh" | "fork"
	selected:    *false | bool
	model?:      =~"^[^/]+/.+$"
	permission?: "readonly" | "full"
	capabilities?: [...#Capability]
}
#Policy: {
	version!:          1
	defaultsRevision!: 6
	vars: [string]: string
	allowlists: capabilities: [...#Capability]
	entries: [=~"^[a-z][a-z0-9_]{1,46}$"]: #Entry
}
policy: #Policy
_allowed: {for c in policy.allowlists.capabilities {(c): true}}

plan: entries: {for id, e in policy.entries {
	let requested = [
		if e.capabilities != _|_ {e.capabilities},
		if e.permission != _|_ if e.permission == "full" {policy.allowlists.capabilities},
		["filesystem.read"],
	][0]
	let granted = [for c in requested if _allowed[c] != _|_ {c}]
	(id): {
		when: e.when, modes: e.modes, context: e.context, selected: e.selected
		if e.model != _|_ {model: e.model}
		persona:      strings.Replace(e.persona, "{{ team }}", policy.vars.team, -1)
		capabilities: granted
		tools: list.SortStrings([for c in granted for t in _bindings[c] {t}])
	}
}}
"""


@dataclass(frozen=True)
class Agent:
    id: str
    when: str
    persona: str
    modes: tuple[str, ...]
    capabilities: tuple[str, ...]  # empty: `permission: readonly`
    model: str | None


def generate(count: int, seed: int = 1) -> list[Agent]:
    """Return `count` agents with personas of 300-900 characters; every fourth uses `{{ team }}`."""
    rng = random.Random(seed)
    agents = []
    for i in range(count):
        opening = "You work for the {{ team }} team." if i % 4 == 0 else "You are a specialist."
        prose = " ".join([opening, *rng.choices(WORDS, k=300)])[: rng.randint(300, 899)]
        when = f"Call it to {' '.join(rng.choices(WORDS, k=8))}."
        wanted = rng.sample(list(CLAUDE_TOOLS), rng.randint(1, 4)) if rng.random() < 0.5 else []
        model = MODEL if rng.random() < 0.3 else None
        persona = textwrap.fill(prose + ".", 88)
        agents.append(Agent(f"agent_{i:05}", when, persona, rng.choice(MODES), (*wanted,), model))
    return agents


def write_obagent(agents: Sequence[Agent], folder: Path, program: str = "obagent") -> list[str]:
    """Write policy.yml. The command, run in `folder`, writes policy.plan.json."""
    lines = ["version: 1", "defaultsRevision: 6", f"vars: {{team: {TEAM}}}"]
    lines += ["allowlists:", f"  capabilities: [{', '.join(CLAUDE_TOOLS)}]", "entries:"]
    for a in agents:
        power = f"capabilities: [{', '.join(a.capabilities)}]"
        lines += [f"  {a.id}:", f"    when: {a.when}", "    persona: |-"]
        lines += [textwrap.indent(a.persona, " " * 6), f"    modes: [{', '.join(a.modes)}]"]
        lines += [f"    {power if a.capabilities else 'permission: readonly'}"]
        lines += [f"    model: {a.model}"] if a.model else []
    _write(folder / "policy.yml", *lines)
    return [program, "compile", "policy.yml"]


def write_cue(agents: Sequence[Agent], folder: Path, program: str = "cue") -> list[str]:
    """Write the very same policy.yml, and plan.cue. The command writes plan.json."""
    write_obagent(agents, folder)
    _write(folder / "plan.cue", CUE_PROGRAM)
    return [program, *"export plan.cue policy.yml -l policy: -e plan -f -o plan.json".split()]


def write_ruler(agents: Sequence[Agent], folder: Path, program: str = "ruler") -> list[str]:
    """Write .ruler/, with variables and tools resolved. The command writes .claude/agents/."""
    _write(folder / ".ruler/AGENTS.md", "# Rules")
    _write(folder / ".ruler/ruler.toml", 'default_agents = ["claude"]')
    for a in agents:
        tools = [t for c in a.capabilities or ["filesystem.read"] for t in CLAUDE_TOOLS[c]]
        head = [f"name: {a.id}", f"description: {a.when}", f"tools: {json.dumps(sorted(tools))}"]
        head += [f"model: {a.model}"] if a.model else []
        body = a.persona.replace("{{ team }}", TEAM)
        _write(folder / f".ruler/agents/{a.id}.md", "---", *head, "---", body)
    skipped = ["--no-mcp", "--no-skills", "--no-gitignore", "--no-backup"]
    return [program, "apply", "--agents", "claude", "--subagents", "--local-only", *skipped]


@dataclass(frozen=True)
class Usage:
    cpu_ms: float  # User and system time.
    peak_mb: float


def measure(argv: Sequence[str], cwd: Path, status_wanted: int = 0) -> Usage:
    """Run `argv` with a scratch HOME under `cwd`. Raise if it ends with another status."""
    home = cwd.resolve() / ".home"
    home.mkdir(exist_ok=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(argv, cwd=cwd, env=env, stdout=quiet, stderr=quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != status_wanted:
        raise subprocess.CalledProcessError(child.returncode, argv)
    return Usage((usage.ru_utime + usage.ru_stime) * 1000, usage.ru_maxrss / 1024)


def _write(path: Path, *lines: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
