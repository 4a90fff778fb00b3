"""Times `obagent diff` and `show`, and a compile with ten `*` checks, against one compile.

    python benchmarks/review.py [--runs N] [--rules] [SIZE ...]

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


def rules(count: int, changed: int = 0) -> str:
    """Gates on all four verbs, of which the first `changed` close something else."""
    kinds = (
        "read: [vault{n}/, '*.k{n}{e}'], except: [vault{n}/public/]",
        "write: ['services/s{n}/**/generated{e}/', ./ci/job{n}.yml]",
        "run: [tool{n} deploy{e}, tool{n} wipe -f], action: ask",
        "fetch: ['*.h{n}.example{e}'], except: [docs.h{n}.example{e}]",
    )
    lines = (kinds[n % 4].format(n=n, e="x" * (n < changed)) for n in range(count))
    return "gates:\n" + "".join(f"  g{n}: {{{line}}}\n" for n, line in enumerate(lines))


def with_own_lists(count: int, changed: int = 0) -> str:
    """A policy in which no two entries have the same rules."""
    entry = "when: W., persona: P., permission: full, only: {{write: [teams/t{}/{}], fetch: []}}"
    lines = (f"  a{n}: {{{entry.format(n, 'docs/' * (n < changed))}}}\n" for n in range(count))
    return "entries:\n" + "".join(lines)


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
    return timed(commands, runs, scratch)


def compare_rules(size: int, program: str, runs: int, scratch: Path) -> dict[str, float]:
    """200 rules, beside `size` entries."""
    header = "version: 1\ndefaultsRevision: 6\n"
    old = header + rules(200) + with_own_lists(size)
    variants = {
        "compile": old,
        "show": old,
        "diff, one gate changed": header + rules(200, 1) + with_own_lists(size),
        "diff, one `only` changed": header + rules(200) + with_own_lists(size, 1),
    }
    commands = {"compile": [program, "compile"], "show": [program, "show", "old.plan.json"]}
    for name, new in variants.items():
        (folder := scratch / name).mkdir()
        for side, text in (("old", old), ("new", new), ("policy", new)):
            (folder / f"{side}.yml").write_text(text, encoding="utf-8")
        measure([program, "compile", "old.yml", "new.yml"], folder)
        commands.setdefault(name, [program, "diff", "old.plan.json", "new.plan.json"])
    (scratch / "diff, one gate changed, from sources").symlink_to("diff, one gate changed")
    commands["diff, one gate changed, from sources"] = [program, "diff", "old.yml", "new.yml"]
    return timed(commands, runs, scratch)


def timed(commands: dict[str, list[str]], runs: int, scratch: Path) -> dict[str, float]:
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
    parser.add_argument("--rules", action="store_true", help="with 200 rules, and `only` lists")
    options = parser.parse_args()
    print("| Entries | Command | CPU time | ÷ compile |\n|--:|---|--:|--:|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            times = (compare_rules if options.rules else compare)(
                size, options.obagent, options.runs, Path(scratch)
            )
        for name, time in times.items():
            print(f"| {size:,} | {name} | {time:,.0f} ms | {time / times['compile']:.2f} |")


if __name__ == "__main__":
    main()
