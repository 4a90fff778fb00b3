"""Times `obagent diff` of two plans, and a compile with ten `*` checks, against one compile.

    python benchmarks/review.py [--runs N] [SIZE ...]

Each figure is the median CPU time of the whole process. Runs are interleaved, and the plan is
deleted before each compile.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from workload import WORDS, Agent, generate, measure, write_obagent

SHUT = "gates: {shut: {capabilities: [shell.execute, source-control.write]}}\n"
# With that gate these all hold, so each is proved for every agent.
CLAIMS = [
    *("shell.execute", "source-control.write", "bash", "pwsh", "run_code"),
    *("job_*", "terminal_*", "workflow", "plugin_manager", "cordis_*"),
]


def edited(agent: Agent, rng: random.Random) -> Agent:
    """Change three words of the persona, so that no two agents have the same edit."""
    words = agent.persona.split(" ")
    for index in rng.sample(range(9, len(words)), 3):
        words[index] = f"{rng.choice(WORDS)}{rng.randrange(1000)}"
    return replace(agent, persona=" ".join(words))


def write_policy(agents: Sequence[Agent], folder: Path, program: str, more: str = "") -> list[str]:
    command = write_obagent(agents, folder, program)
    with (folder / "policy.yml").open("a", encoding="utf-8") as file:
        file.write(more)
    return command


def compare(size: int, program: str, runs: int, scratch: Path) -> dict[str, float]:
    agents, rng = generate(size), random.Random(2)
    claims = "".join(f"  c{n}: {{agent: '*', cannot: ['{c}']}}\n" for n, c in enumerate(CLAIMS))
    variants = {
        "one entry changed": [replace(edited(agents[0], rng), model="acme/other"), *agents[1:]],
        "every prompt edited": [edited(agent, rng) for agent in agents],
        "everything replaced": generate(size, seed=3),
    }
    commands = {
        "compile": write_policy(agents, scratch / "compile", program, SHUT),
        "compile, ten `*` checks": write_policy(
            agents, scratch / "compile, ten `*` checks", program, f"{SHUT}checks:\n{claims}"
        ),
    }
    for variant, changed in variants.items():
        folder = scratch / f"diff, {variant}"
        for side, content in (("old.plan.json", agents), ("new.plan.json", changed)):
            measure([*write_policy(content, folder, program, SHUT), "-o", side], folder)
        commands[folder.name] = [program, "diff", "old.plan.json", "new.plan.json"]
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            (scratch / name / "policy.plan.json").unlink(missing_ok=True)
            times[name].append(measure(command, scratch / name).cpu_ms)
    return {name: median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 1_000, 10_000])
    parser.add_argument("--obagent", default=str(Path(sys.executable).with_name("obagent")))
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    print("| Entries | Command | CPU time | ÷ compile |\n|--:|---|--:|--:|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            times = compare(size, options.obagent, options.runs, Path(scratch))
        for name, time in times.items():
            print(f"| {size:,} | {name} | {time:,.0f} ms | {time / times['compile']:.2f} |")


if __name__ == "__main__":
    main()
