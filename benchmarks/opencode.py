"""What judging adds to one tool call in OpenCode, under 200 rules and with the audit log on.

    python benchmarks/opencode.py [--calls N]

It needs root, and `opencode` on PATH. OpenCode's own time for a call varies by far more than this,
so a second plugin calls the hooks of obagent's, inside OpenCode, and reads the clock around them.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from hook import LINES, policy

from support import write
from support.rigs.opencode import OpenCodeRig

TIMER = """import { readFileSync, writeFileSync } from 'node:fs'
export default async (opencode) => ({
  async 'chat.message'(input, { message }) {
    const { plugin, calls } = JSON.parse(readFileSync(process.env.JOB, 'utf8'))
    const hooks = await (await import(plugin)).default(opencode)
    await hooks.config({})
    await hooks['chat.message'](input, { message: { ...message }, parts: [] })
    const times = []
    for (const [tool, args, output] of calls) {
      const [call, began] = [{ tool, args, sessionID: input.sessionID }, performance.now()]
      const refused = await hooks['tool.execute.before'](call, { args }).catch(() => true)
      await hooks['tool.execute.after'](call, { output, metadata: {} })
      times.push([tool, performance.now() - began, refused])
    }
    writeFileSync(process.env.JOB, JSON.stringify(times))
  },
})
"""


def calls_in(project: Path, count: int) -> list[tuple[str, dict[str, str], str]]:
    """No two have the same arguments. Only the last is closed."""
    calls = []
    for n in range(count):
        found = "".join(f"{project}/src/{n}-{k}.txt:\n  Line 1: text\n\n" for k in range(10))
        calls += [
            ("read", {"filePath": str(write(project / f"src/{n}.txt", "text"))}, "text"),
            ("write", {"filePath": f"{project}/out/{n}.txt", "content": "text\n" * 200}, ""),
            ("bash", {"command": f"{LINES[n % len(LINES)].format(n=n + 1)} # {n}"}, ""),
            ("grep", {"pattern": f"text{n}"}, f"Found 10 matches\n{found}"),
        ]
    return [*calls, ("read", {"filePath": f"{project}/secret0/x"}, "")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=500, help="of each tool")
    count = parser.parse_args().calls
    files = {"a.txt": "hello\n", ".opencode/plugins/timer.js": TIMER}
    with TemporaryDirectory() as scratch, OpenCodeRig(scratch, files) as rig:
        rig.install(policy(200))
        calls, plugin = calls_in(rig.project, count), rig.home / "obagent/plugin/index.mjs"
        job = write(rig.folder / "job", json.dumps({"plugin": plugin.as_uri(), "calls": calls}))
        rig.run(env={"JOB": str(job)})
        *times, closed = json.loads(job.read_text())
        assert closed[2] and not any(row[2] for row in times) and len(rig.logged()) == len(calls)
    print("| Tool | Added to each call, median | Nine in ten within |\n|---|--:|--:|")
    for tool in dict.fromkeys(row[0] for row in times):
        each = [ms for name, ms, _ in times if name == tool]
        print(f"| `{tool}` | {median(each):.2f} ms | {quantiles(each, n=10)[-1]:.2f} ms |")


if __name__ == "__main__":
    main()
