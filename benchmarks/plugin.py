"""What the plugin costs: DSH's start-up, each tool call and each prompt, with it and without.

    python benchmarks/plugin.py [--starts N] [ENTRIES...]

Every entry is selected, 200 gates bind every agent, and the log is on. Each cost is given by the
clock, then in CPU time of DSH and the judge together, which needs Linux. Runs with and without the
plugin take turns, so that a change in the machine's load hits both.
"""

import argparse
import json
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import git, write
from support.dsh import Dsh, Session

Times = list[float]  # By the clock, and of CPU.
ROUNDS, CALLS, GATES = 11, 100, 200
# Stand-ins do nothing, so that a tool's own time does not drown the difference.
STAND_INS = ["todo_write", "read", "write", "bash", "web_fetch"]
ARGUMENTS = {
    "read": {"file_path": "src/app/a.txt"},
    "write": {"file_path": "src/app/b.txt", "content": "A line.\n" * 100},
    "bash": {"command": "cd src && git diff --stat | head -20; cat app/a.txt > out.txt"},
    "web_fetch": {"url": "https://docs.example.test/page"},
}
STAND_IN = """ctx.on('tools/execute', async (call, next) =>
  names.includes(call.name) ? { isError: true, content: [], error: { message: '' } } : next())"""
CPU = """
const read = (file) => process.getBuiltinModule('fs').readFileSync(`/proc/${file}`, 'utf8')
const children = read(`self/task/${process.pid}/children`).split(' ').filter(Boolean)
const cpu = () => children.reduce(
  (sum, pid) => sum + parseInt(read(`${pid}/schedstat`)) / 1e6,
  (process.cpuUsage().user + process.cpuUsage().system) / 1000,
)
"""
MILLISECONDS_EACH = """
const { signal } = new AbortController()
const [tools, systemPrompt] = [ctx.get('tools'), ctx.get('systemPrompt')]
const [start, before] = [performance.now(), cpu()]
for (let n = 0; n < calls; n++) {
  const result = name
    ? await tools.execute({ callId: 'c', name, arguments: args, agent, signal })
    : await systemPrompt.assemble({ agent, scope: agent, signal })
  if (result.error?.message) throw new Error(result.error.message)
}
return [(performance.now() - start) / calls, (cpu() - before) / calls]
"""


def policy(size: int) -> str:
    entry = {
        "when": "Call it to look into one part of the code. " * 3,
        "persona": "Read the part that you are given, and report each risk with its line. " * 10,
        "selected": True,
        "permission": "full",
    }
    kinds = [
        lambda n: {"read": [f"secrets{n}/", f"*.key{n}"], "sandbox": False},
        lambda n: {"write": [f"src/part{n}/**/*.lock"], "sandbox": False},
        lambda n: {"run": [f"git command{n} --force", f"program{n}"]},
        lambda n: {"fetch": [f"*.site{n}.test"], "sandbox": False},
    ]
    gates = {f"gate_{number}": kinds[number % 4](number) for number in range(GATES)}
    entries = {f"agent_{number}": entry for number in range(size)}
    return f"session: {{enabled: true}}\nentries: {json.dumps(entries)}\ngates: {json.dumps(gates)}"


def start_up(dsh: Dsh) -> Times:
    """Milliseconds from launch until a first turn has ended.

    Not just until a session exists: DSH puts off some 200 ms of its own work, which comes before or
    after that moment as the order of its events has it, but always before the first turn.
    """
    dsh.stop()
    start = time.perf_counter()
    dsh.start()
    dsh.session().run()
    return [(time.perf_counter() - start) * 1000, dsh.js(CPU + "return cpu()")]


def each_call(sessions: list[Session], tool: str | None) -> list[list[Times]]:
    """Milliseconds for a call in each session. With no tool, for assembling a prompt."""
    arguments = ARGUMENTS.get(tool, {})
    times: list[list[Times]] = [[] for _ in sessions]
    for _ in range(ROUNDS):
        for session, found in zip(sessions, times, strict=True):
            calls = CALLS if tool else CALLS // 10
            found.append(
                session.js(CPU + MILLISECONDS_EACH, name=tool, args=arguments, calls=calls)
            )
    return times


def row(label: str, without: list[Times], with_plugin: list[Times]) -> None:
    cells = []
    for kind in (0, 1):
        before, after = (median(times[kind] for times in runs) for runs in (without, with_plugin))
        cells.append(f"{before:10.2f}{after - before:+10.2f}{after / before - 1:+9.1%}")
    print(f"  {label:<32}{''.join(cells)}")


def measure(size: int, starts: int) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        bare = stack.enter_context(Dsh(folder / "bare"))
        held = stack.enter_context(Dsh(folder / "held", policy(size)))
        print(f"{f'{size:,} entries':<34}{'without':>10}{'more':>10}{'':9}{'CPU':>10}{'more':>10}")
        runs = [(start_up(bare), start_up(held)) for _ in range(starts)]
        row("start-up, ms", *([run[side] for run in runs] for side in (0, 1)))

        env = {"OBAGENT_AGENT": "agent_0"}
        confined = stack.enter_context(Dsh(folder / "confined", held.plan, env=env))
        hosts = [bare, held, confined]
        for dsh in hosts:
            dsh.js(STAND_IN, names=STAND_INS)
            write(dsh.workspace / "src/app/a.txt", "A line.\n")
            git("init", dsh.workspace)
        sessions = [dsh.session() for dsh in hosts]
        for tool in STAND_INS:
            without, main, child = each_call(sessions, tool)
            row(f"{tool}, main agent, ms", without, main)
            row(f"{tool}, as an entry, ms", without, child)
        row("a prompt, ms", *each_call(sessions[:2], None))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", type=int, default=[100])
    parser.add_argument("--starts", type=int, default=21)
    options = parser.parse_args()
    for size in options.entries:
        measure(size, options.starts)
