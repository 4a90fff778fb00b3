"""Times `obagent import` of agent files: into a new policy, then again, and its compile.

    python benchmarks/importing.py [--runs N] [--folder AGENTS] [SIZE ...]

Each figure is a median over whole processes. In the generated files every name occurs twice,
and every tenth agent has an MCP tool of its own.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import astuple
from pathlib import Path
from statistics import median

from workload import generate, measure


def write_agents(size: int, folder: Path) -> Path:
    folder.mkdir()
    for number, agent in enumerate(generate(size)):
        tools = "Read, Grep, Bash" + (f", mcp__s__t{number}" if number % 10 == 0 else "")
        fields = f"name: agent-{number // 2}x\ndescription: {agent.when}\ntools: {tools}\n"
        (folder / f"{number}.md").write_text(f"---\n{fields}---\n{agent.persona}\n", "utf-8")
    return folder


def print_rows(agents: Path, program: str, runs: int) -> None:
    importing = ["import", str(agents.resolve())]
    steps = {"import": importing, "import again": importing, "compile": ["compile"]}
    figures: dict[str, list[tuple[float, ...]]] = {name: [] for name in steps}
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as project:
            for name, samples in figures.items():
                started = time.perf_counter()
                usage = measure([program, *steps[name]], Path(project))
                samples.append(((time.perf_counter() - started) * 1000, *astuple(usage)))
    files = len([*agents.rglob("*.md")])
    for name, samples in figures.items():
        wall, cpu, memory = map(median, zip(*samples, strict=True))
        print(f"| {files:,} | {name} | {wall:,.0f} ms | {cpu:,.0f} ms | {memory:,.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 1_000, 10_000])
    parser.add_argument("--folder", type=Path, help="also import this folder of real agent files")
    parser.add_argument("--obagent", default=str(Path(sys.executable).with_name("obagent")))
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print("| Files | Command | Wall time | CPU time | Memory |\n|--:|---|--:|--:|--:|")
    if options.folder:
        print_rows(options.folder, options.obagent, options.runs)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            print_rows(write_agents(size, Path(scratch, "agents")), options.obagent, options.runs)


if __name__ == "__main__":
    main()
