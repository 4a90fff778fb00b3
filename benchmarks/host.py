"""Times `obagent host install`, `status` and `verify` in a scratch DSH home.

    python benchmarks/host.py [--runs N] [SIZE ...]

Each figure is the median CPU time of the command, DSH's own included. It needs `obagent[dsh]`.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from workload import generate, measure, write_obagent

COMMANDS = ("install", "status", "verify")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10, 100, 1000])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    program = str(Path(sys.executable).with_name("obagent"))
    print(f"| entries | {' | '.join(COMMANDS)} |\n|--:|{'--:|' * len(COMMANDS)}")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            write_obagent(generate(size), Path(scratch))
            usages = [
                [measure([program, "host", name], Path(scratch)) for name in COMMANDS]
                for _ in range(options.runs)
            ]
        times = (median(usage.cpu_ms for usage in column) for column in zip(*usages, strict=True))
        print(f"| {size:,} | {' | '.join(f'{time / 1000:.2f} s' for time in times)} |", flush=True)


if __name__ == "__main__":
    main()
