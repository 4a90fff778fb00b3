"""Times `obagent audit` and `diff --replay` over a long log, and takes their peak memory.

    python benchmarks/audit.py [RECORDS ...]

Half of the calls are commands. One call in five names a file that no other names, and one in ten
was refused. The change that is replayed refuses about one call in five.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from obagent.guard.audit.log import log_folder
from obagent.guard.audit.record import FORMAT, Act, Logged

PROGRAM = str(Path(sys.executable).with_name("obagent"))
OLD = """\
version: 1
defaultsRevision: 6
entries:
  tester: {when: W., persona: P., permission: full}
"""
NEW = OLD + "gates: {lint: {run: [npm run lint]}, docs: {write: [docs/]}}\n"
LINES = ("pytest -q {}", "npm run lint", "git commit -m …", "cat {} | grep …")
COMMANDS = {
    "audit": "audit",
    "audit --format json": "audit --format json",
    "diff --replay": "diff old.yml new.yml --replay",
    "diff --log, as JSON": "diff old.yml new.yml --log calls.json --format json",
}


def write_log(folder: Path, project: Path, count: int) -> None:
    rng, days = random.Random(1), 28
    folder.mkdir(parents=True)
    for day in range(1, days + 1):
        with (folder / f"2027-02-{day:02}.0000.jsonl").open("wb") as file:
            for number in range(day - 1, count, days):
                module = number if number % 5 == 0 else number % 97
                name = f"{rng.choice(['src', 'docs'])}/m{module}.py"
                tool = rng.choice(["bash", "bash", "read", "write"])
                act = (
                    Act("run", rng.choice(LINES).format(name))
                    if tool == "bash"
                    else Act(tool, name)
                )
                refused = rng.random() < 0.1
                record = Logged(
                    format=FORMAT,
                    time=f"2027-02-{day:02}T12:00:00Z",
                    host="dsh",
                    project=str(project),
                    plan="0123456789ab",
                    session=f"{number // 500:036}",
                    agent=rng.choice(["main", "tester"]),
                    tool=tool,
                    acts=(act,),
                    verdict="deny" if refused else "allow",
                    rules=("gates.earlier",) * refused,
                )
                file.write(msgspec.json.encode(record) + b"\n")


def main() -> None:
    print("| Records | Command | CPU s | Peak MB |\n|--:|---|--:|--:|")
    for count in [*map(int, sys.argv[1:])] or (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            project, home = Path(scratch).resolve() / "project", Path(scratch, "home")
            project.mkdir()
            write_log(log_folder(home / ".dsh"), project, count)
            (project / "old.yml").write_text(OLD)
            (project / "new.yml").write_text(NEW)
            for title, command in COMMANDS.items():
                target = project / ("calls.json" if title == "audit --format json" else "output")
                with target.open("wb") as output:
                    env = {"HOME": str(home), "PATH": os.defpath}
                    run = subprocess.Popen(
                        [PROGRAM, *command.split()], cwd=project, env=env, stdout=output
                    )
                    _, status, usage = os.wait4(run.pid, 0)
                assert status == 0 and target.stat().st_size > 500, title
                seconds = usage.ru_utime + usage.ru_stime
                peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
                print(f"| {count:,} | `{title}` | {seconds:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
