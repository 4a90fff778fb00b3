"""The cost of the HTML page, and of diagnostics for GitHub, as a policy grows: medians."""

import sys
from dataclasses import astuple
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from workload import generate, measure, write_obagent

OBAGENT = str(Path(sys.executable).with_name("obagent"))
RUNS = 5


def report(entries: int, folder: Path, command: str, status: int = 0) -> None:
    runs = (measure([OBAGENT, *command.split()], folder, status) for _ in range(RUNS))
    milliseconds, megabytes = map(median, zip(*map(astuple, runs), strict=True))
    print(f"| `{command}` | {entries:,} | {milliseconds:,.0f} | {megabytes:,.0f} |")


print("| Command | Entries | CPU ms | Peak MB |\n|---|--:|--:|--:|")
for entries in (50, 500, 5000):
    with TemporaryDirectory() as name:
        folder = Path(name)
        measure(write_obagent(generate(entries, seed=7), folder, OBAGENT), folder)
        report(entries, folder, "show policy.plan.json --format html")
        text = (folder / "policy.yml").read_text()
        (folder / "typos.yml").write_text(text.replace("    modes:", "    mode:"))
        for form in ("json", "github", "sarif"):
            report(entries, folder, f"compile typos.yml --format {form}", status=1)
