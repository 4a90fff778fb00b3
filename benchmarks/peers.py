"""Times `obagent compile` beside `cue export` and `ruler apply` on the same agents.

    python benchmarks/peers.py [--cue PROGRAM] [--ruler PROGRAM] [--runs N] [SIZE ...]

Each figure is the median CPU time of the whole process. Runs are interleaved, and every output
is deleted before each. cue is on conda-forge; ruler is `@intellectronica/ruler` on npm.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

from workload import Usage, generate, measure, write_cue, write_obagent, write_ruler

OUTPUTS = ("policy.plan.json", "plan.json", "CLAUDE.md", ".claude")


def remove_outputs(folder: Path) -> None:
    for name in OUTPUTS:
        path = folder / name
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def compare(size: int, programs: dict[str, str], runs: int) -> dict[str, list[Usage]]:
    writers = {"obagent": write_obagent, "cue": write_cue, "ruler": write_ruler}
    agents = generate(size)
    usages: dict[str, list[Usage]] = {name: [] for name in writers}
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, name) for name in writers}
        commands = {name: writers[name](agents, folders[name], programs[name]) for name in writers}
        for _ in range(runs):
            for name, command in commands.items():
                remove_outputs(folders[name])
                usages[name].append(measure(command, folders[name]))
    return usages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10, 100, 1_000, 10_000])
    parser.add_argument("--obagent", default=str(Path(sys.executable).with_name("obagent")))
    parser.add_argument("--cue", default="cue")
    parser.add_argument("--ruler", default="ruler")
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    print(
        "| Entries | obagent | cue | ruler | cue ÷ obagent | ruler ÷ obagent | obagent's memory |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for size in options.sizes:
        usages = compare(size, vars(options), options.runs)
        ours, cue, ruler = (median(run.cpu_ms for run in runs) for runs in usages.values())
        memory = max(run.peak_mb for run in usages["obagent"])
        times = f"{ours:,.0f} ms | {cue:,.0f} ms | {ruler:,.0f} ms"
        print(f"| {size:,} | {times} | {cue / ours:.2f} | {ruler / ours:.2f} | {memory:.0f} MB |")


if __name__ == "__main__":
    main()
