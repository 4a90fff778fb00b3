"""Times the store of model-made entries as its log grows, at the command line and in DSH.

    python benchmarks/authoring.py [RECORDS ...]

Sixteen entries of full length are updated in turn, and the DSH session has selected them all.
"""

import argparse
import sys
from dataclasses import astuple
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from workload import measure

from support.authoring import ON, add_record, request, store_of
from support.dsh import Dsh

IDS = [f"agent_{number}" for number in range(16)]
MILLISECONDS = """
const { signal } = new AbortController()
const tools = ctx.get('tools')
const execute = async (name, args) => {
  const result = await tools.execute({ callId: 'c', name, arguments: args, agent, signal })
  if (result.isError) throw new Error(result.error.message)
}
const cpu = async (times, act) => {
  const start = process.cpuUsage()
  for (let n = 0; n < times; n++) await act(n)
  const { user, system } = process.cpuUsage(start)
  return (user + system) / 1000 / times
}
const call = () => execute('working_directory', {})
await cpu(200, call)
return [
  await cpu(200, call),
  await cpu(1, () => ctx.get('commands').execute(agent, select, [], signal)),
  await cpu(200, call),
  await cpu(50, (n) => execute('agent_update', { id: 'agent_0', name: `Name ${n}` })),
]
"""


def row(records: int, folder: Path) -> list[str]:
    with Dsh(folder, ON) as dsh:
        store = store_of(dsh)
        for number in range(records):
            id = IDS[number % len(IDS)]
            fields = request(id, name=str(number), identityPrompt="Read it all. " * 300)
            add_record(store, f"update.{id}", fields, fields | {"name": "Old"}, number + 1)
        program = [str(Path(sys.executable).with_name("obagent")), "authored"]
        cells = []
        for command in ("list", "log"):
            line = [*program, command, "--dsh-home", str(dsh.home)]
            runs = [astuple(measure(line, dsh.workspace)) for _ in range(3)]
            cpu, memory = map(median, zip(*runs, strict=True))
            cells.append(f"{cpu:,.0f} ms, {memory:,.0f} MB")
        select = f"/ob select agent_authoring,{','.join(IDS)}"
        return cells + [f"{ms:,.1f} ms" for ms in dsh.session().js(MILLISECONDS, select=select)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 1_000, 10_000])
    print("CPU time.\n")
    print("| Records | list | log | A call, none held | First select | A call, 16 held | Update |")
    print("|--:" * 7 + "|")
    for size in parser.parse_args().sizes:
        with TemporaryDirectory() as scratch:
            print(f"| {size:,} | {' | '.join(row(size, Path(scratch)))} |")


if __name__ == "__main__":
    main()
