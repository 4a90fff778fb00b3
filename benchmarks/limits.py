"""Times the refusal of input that is past a limit.

python benchmarks/limits.py
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from workload import measure

COMPILE = [str(Path(sys.executable).with_name("obagent")), "compile"]


def template(text: str) -> str:
    variables = f"vars: {{ten: {[*range(10)]}, long: {'x' * 50_000}}}\n"
    return variables + f"segments: {{s: {{text: {json.dumps(text)}}}}}"


def entries(count: int, keys: str) -> str:
    return "entries:\n" + "".join(f"  a{n}: {{when: a, {keys}}}\n" for n in range(count))


def with_file(text: str, body: str) -> str:
    Path("p.md").write_text(text)
    return body


def with_pipe() -> str:
    os.mkfifo("p.md")
    return "segments: {s: {text: {file: p.md}}}"


def tools(count: int) -> str:
    names = [f"mcp__t{n}" for n in range(count)]
    return f"host: {{tools: {names}}}\ncapabilities: {{all: {names}}}\n"


CASES: dict[str, Callable[[], str]] = {
    "aliases that grow ninefold, twelve times": lambda: (
        "vars:\n  a0: &a0 x\n"
        + "".join(f"  a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    ),
    "100,000 levels of nesting": lambda: f"vars: {{a: {'[' * 100_000}{']' * 100_000}}}",
    "5,000,000 values": lambda: f"vars: {{a: [{'1, ' * 5_000_000}]}}",
    "a 100 MB policy": lambda: "#" * 100_000_000,
    "100,000 entries": lambda: entries(100_000, "persona: b"),
    "nine nested loops": lambda: template("{% for a in ten %}" * 9 + "{% endfor %}" * 9),
    "a filter that makes 2.5 GB": lambda: template("{{ long | replace('', long) }}"),
    "an operator that makes 10 GB": lambda: template("{{ 'x' * 10000000000 }}"),
    "a 20 MB prompt, named 100 times": lambda: with_file(
        "x" * 20_000_000, entries(100, "persona: {file: p.md}")
    ),
    "2,000 tools for each of 3,500 entries": lambda: (
        tools(2_000) + entries(3_500, "persona: b, permission: full")
    ),
    "a cycle of baselines": lambda: "extends: [policy.yml]",
    "a pipe for a prompt file": with_pipe,
}


def prepare(name: str, folder: str) -> None:
    os.chdir(folder)
    Path("policy.yml").write_text("version: 1\ndefaultsRevision: 6\n" + CASES[name]())


def main() -> None:
    print("| Input | Refused in | Memory |\n|---|--:|--:|")
    for name in CASES:
        with tempfile.TemporaryDirectory() as folder:
            # Apart, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as apart:
                apart.submit(prepare, name, folder).result()
            usage = measure(COMPILE, Path(folder), status_wanted=1)
            said = subprocess.run(COMPILE, cwd=folder, capture_output=True, text=True).stderr
        assert "error[limit-exceeded]" in said, said
        print(f"| {name} | {usage.cpu_ms:,.0f} ms | {usage.peak_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
