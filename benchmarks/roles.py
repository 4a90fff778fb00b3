"""Times an offline compile with vendored roles against one with as many plain entries.

    python benchmarks/roles.py [--runs N] [--role FOLDER] [SIZE ...]

Each role is a renamed copy of FOLDER. Each figure is the median CPU time of the whole process.
Runs are interleaved, and the plan is deleted before each.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from workload import generate, measure, write_obagent

from obagent.roles.bundles.bundle import load_bundle
from obagent.roles.hubs.folder import read_role
from obagent.roles.vendored.shelf import Copy, addition
from obagent.roles.vendored.store import vendoring
from obagent.source.reader import WORK_TREE

OBAGENT = str(Path(sys.executable).with_name("obagent"))
EXAMPLE = Path(__file__).parents[1] / "examples/roles/roles/release-writer"
URL = "https://localhost/index.json"  # Never fetched.


def write_roles(size: int, role: Path, folder: Path) -> None:
    model = read_role(role, WORK_TREE)
    old = model.metadata.name
    names = [f"{old}-{number}" for number in range(size)]
    additions = []
    for name in names:
        files = {p: data.replace(old.encode(), name.encode()) for p, data in model.files.items()}
        additions.append(addition("team", URL, [Copy(load_bundle(files, name))]))
    hub = {
        "catalogUrl": URL,
        "archiveUrlTemplate": "https://localhost/{name}-{version}.role.tgz",
        "trustedPublishers": [model.metadata.publisher],
    }
    entries = {name.replace("-", "_"): {"role": f"team/{name}"} for name in names}
    policy = {"version": 1, "defaultsRevision": 6, "hubs": {"team": hub}, "entries": entries}
    with vendoring(folder / "policy.yml", additions):
        (folder / "policy.yml").write_text(json.dumps(policy, indent=1), encoding="utf-8")


def write_plain(size: int, folder: Path) -> None:
    """No persona is a template, so the comparison does not pay for importing Jinja."""
    write_obagent(generate(size), folder)
    policy = folder / "policy.yml"
    policy.write_text(policy.read_text("utf-8").replace("{{ team }}", "Payments"), "utf-8")


def compare(size: int, role: Path, runs: int, scratch: Path) -> str:
    plain, roles = scratch / "plain", scratch / "roles"
    with ProcessPoolExecutor(1) as apart:  # A child's peak memory starts from its parent's.
        apart.submit(write_plain, size, plain).result()
        apart.submit(write_roles, size, role, roles).result()
    usages = []
    for folder in [plain, roles] * runs:
        (folder / "policy.plan.json").unlink(missing_ok=True)
        usages.append(measure([OBAGENT, "compile", "--offline"], folder))
    base, time = (median(usage.cpu_ms for usage in usages[side::2]) for side in (0, 1))
    figures = f"{base:,.0f} ms | {time:,.0f} ms | {time / base:.2f}× | {usages[-1].peak_mb:.0f} MB"
    return f"| {size:,} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[20, 50, 500])
    parser.add_argument("--role", type=Path, default=EXAMPLE)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    print("| Entries | Plain | Roles | Ratio | Memory |\n|--:|--:|--:|--:|--:|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            print(compare(size, options.role, options.runs, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
