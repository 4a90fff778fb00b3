"""Times what confinement adds to a command, beside `srt` under the same rules.

    python benchmarks/sandbox.py [--runs N] [--srt PROGRAM] [FILES ...]

Each figure is a median by the clock, less that of `bash -c true`. obagent's includes all that the
judge does for the command, before and after. `srt` is npm's `@anthropic-ai/sandbox-runtime`.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from obagent.guard.sandbox.sandboxes import Sandboxes
from obagent.guard.sandbox.shell import Shell
from obagent.judge.bounds import Bound

FILES_PER_FOLDER = 10
BOUNDS = (
    Bound("gates.keys", "deny", "read", ("**/.env", "./secrets/", "~/.aws/"), (), sandbox=True),
    Bound("gates.pipelines", "deny", "write", (".github/workflows/",), (), sandbox=True),
    Bound("gates.web", "deny", "fetch", ("*",), ("docs.python.org",), sandbox=True),
)
SRT = {
    "filesystem": {
        "denyRead": ["**/.env", "./secrets", "~/.aws"],
        "allowWrite": ["."],
        "denyWrite": [".github/workflows"],
    },
    "network": {"allowedDomains": ["docs.python.org"], "deniedDomains": []},
}
CHECK = "! cat .env src/0/0/.env 2>/dev/null | grep secret && cat src/0/0/0.txt"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 100_000])
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--srt", default=shutil.which("srt"))
    options = parser.parse_args()
    print("| files | obagent | its first command | srt | srt / obagent |\n|--:|--:|--:|--:|--:|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch, closing(Sandboxes()) as sandboxes:
            os.environ["HOME"] = scratch
            print(row(size, Path(scratch).resolve(), sandboxes, options), flush=True)


def row(size: int, home: Path, sandboxes: Sandboxes, options: argparse.Namespace) -> str:
    root = make_project(home, size)
    shell = Shell(
        key="k", agent="main", bounds=BOUNDS, project=root, home=str(home), writable=(root,)
    )
    (home / "srt.json").write_text(json.dumps(SRT))

    def run(*argv: str) -> None:
        subprocess.run(argv, cwd=root, check=True, stdin=subprocess.DEVNULL, capture_output=True)

    def ours(line: str) -> None:
        run(*sandboxes.confine(shell, ["bash", "-c", line]))
        sandboxes.notes("k", "", root)

    ways: list[Callable[[str], None]] = [lambda line: run("bash", "-c", line), ours]
    if options.srt:
        ways.append(lambda line: run(options.srt, "--settings", f"{home}/srt.json", "-c", line))
    first, *_ = [milliseconds(way, CHECK) for way in ways[1:]]  # Both really hide the files.
    rounds = [[milliseconds(way, "true") for way in ways] for _ in range(options.runs)]
    bare, own, *peer = (median(column) for column in zip(*rounds, strict=True))
    beside = f"{peer[0] - bare:.0f} ms | {(peer[0] - bare) / (own - bare):.1f}" if peer else " | "
    return f"| {size:,} | {own - bare:.0f} ms | {first - bare:,.0f} ms | {beside} |"


def make_project(home: Path, size: int) -> str:
    root = home / "project"
    for number in range(size):
        folder = number // FILES_PER_FOLDER
        file = root / f"src/{folder // 100}/{folder % 100}/{number}.txt"
        if number % FILES_PER_FOLDER == 0:
            file.parent.mkdir(parents=True)
        file.touch()
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "gc.auto=0"]
    for command in ("init -q", "add -A", "commit -qm First"):
        subprocess.run([*git, *command.split()], cwd=root, check=True, capture_output=True)
    for name in (".env", "src/0/0/.env", "secrets/token", "../.aws/credentials"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("secret")
    return str(root)


def milliseconds(way: Callable[[str], None], line: str) -> float:
    start = time.perf_counter()
    way(line)
    return (time.perf_counter() - start) * 1000


if __name__ == "__main__":
    main()
