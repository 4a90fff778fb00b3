"""Times `obagent host install`, `status` and `verify` in a scratch DSH home.

    python benchmarks/host.py [--runs N] [SIZE ...]

Each figure is a median: the command's CPU time, DSH's own included, and for `verify` also the time
by the clock. It needs `obagent[dsh]`.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from workload import generate, measure, write_obagent

COMMANDS = ("install", "status", "verify")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10, 100, 1000])
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    program = str(Path(sys.executable).with_name("obagent"))
    print(f"| entries | {' | '.join(COMMANDS)} | verify, clock |\n|--:|{'--:|' * 4}")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            write_obagent(generate(size), Path(scratch))
            runs = [seconds(program, Path(scratch)) for _ in range(options.runs)]
        medians = (median(column) for column in zip(*runs, strict=True))
        print(f"| {size:,} | {' | '.join(f'{each:.2f} s' for each in medians)} |", flush=True)


def seconds(program: str, folder: Path) -> list[float]:
    times = []
    for name in COMMANDS:
        start = time.monotonic()
        times.append(measure([program, "host", name], folder).cpu_ms / 1000)
    return [*times, time.monotonic() - start]


if __name__ == "__main__":
    main()
