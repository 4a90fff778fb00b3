"""What it costs to judge one shell call in Claude Code, beside `cc-safety-net`.

    python benchmarks/hook.py [--calls N] [--rounds N]

It needs root, and `claude` and `cc-safety-net` (both on npm) on PATH. A figure is the CPU time of
every process of a round, the resident judge and its start included, divided by the calls.
"""

import argparse
import ctypes
import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.rigs.claude_code import ClaudeCodeRig

ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER, so that the judge's time comes to us when it ends.
LINES = ["git status --short", "ls -la . | head -{n}", "cat a.txt && echo {n} > /dev/null"]


def policy(rules: int) -> str:
    kinds = [
        lambda n: {"read": [f"secret{n}/", f"*.key{n}"], "sandbox": False},
        lambda n: {"write": [f"locked{n}/"], "sandbox": False},
        lambda n: {"run": [f"tool{n} wipe -f", f"git push{n}"]},
        lambda n: {"fetch": [f"*.site{n}.test"], "sandbox": False},
    ]
    gates = {f"rule_{n}": kinds[n % 4](n) for n in range(rules)}
    return f"gates: {json.dumps(gates | {'wiping': {'run': ['git reset --hard']}})}"


def cpu_ms(work: Callable[[], object]) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) * 1000

    before = used()
    work()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return used() - before


def hook_alone(rig: ClaudeCodeRig, lines: list[str]) -> None:
    """Run the command in the settings as Claude Code would. Only the last line is closed."""
    hook = json.loads(rig.settings.read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as host:
        told = {"CLAUDE_PID": str(host.pid), "CLAUDE_PROJECT_DIR": str(rig.project)}
        for line in (*lines, "git reset --hard"):
            event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(rig.project)}
            done = subprocess.run(
                ["/bin/sh", "-c", hook],
                input=json.dumps(event | {"tool_name": "Bash", "tool_input": {"command": line}}),
                env=rig.environment() | told,
                cwd=rig.project,
                capture_output=True,
                text=True,
                check=True,
            )
            assert ("deny" in done.stdout) == (line not in lines), done.stdout


def in_claude_code(rig: ClaudeCodeRig, lines: list[str]) -> None:
    results = rig.run(*map(rig.bash, lines)).results
    assert len(results) == len(lines) and not any(result.is_error for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1)
    lines = [LINES[n % len(LINES)].format(n=n + 1) for n in range(options.calls)]
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        rigs = [ClaudeCodeRig(Path(scratch, name), {"a.txt": "hello"}) for name in "abc"]
        ours, peer, bare = rigs
        stack.enter_context(ours)
        peer.model = bare.model = ours.model
        ours.install(policy(200))
        command = f"{shutil.which('cc-safety-net')} hook --claude-code"
        hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
        peer.settings.write_text(
            json.dumps(json.loads(peer.settings.read_text()) | {"hooks": hooks})
        )

        def times(
            measure: Callable[..., None], among: list[ClaudeCodeRig], rounds: int
        ) -> list[float]:
            runs = [
                [cpu_ms(lambda rig=rig: measure(rig, lines)) for rig in among]
                for _ in range(rounds)
            ]
            return [median(column) for column in zip(*runs, strict=True)]

        print(
            "| Each call | obagent | cc-safety-net | cc-safety-net ÷ obagent |\n|---|--:|--:|--:|"
        )
        alone = [each / (len(lines) + 1) for each in times(hook_alone, rigs[:2], options.rounds)]
        *hooked, floor = times(in_claude_code, rigs, options.rounds // 3 or 1)
        added = [(each - floor) / len(lines) for each in hooked]
        for label, (a, b) in {"the hook": alone, "added to Claude Code": added}.items():
            print(f"| {label} | {a:.1f} ms | {b:.1f} ms | {b / a:.1f} |")


if __name__ == "__main__":
    main()
