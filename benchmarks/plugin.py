"""What the plugin costs: DSH's start-up, each tool call and each prompt, with it and without.

    python benchmarks/plugin.py [--starts N] [ENTRIES...]

Every entry is selected. Runs with and without the plugin take turns, so that a change in the
machine's load hits both.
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

from support.dsh import Dsh, Session

ROUNDS, CALLS = 11, 100
SECONDS_OF_CPU = "const { user, system } = process.cpuUsage(); return (user + system) / 1e6"
MILLISECONDS_EACH = """
const { signal } = new AbortController()
const [tools, systemPrompt] = [ctx.get('tools'), ctx.get('systemPrompt')]
const start = process.cpuUsage()
for (let n = 0; n < calls; n++) {
  const result = name
    ? await tools.execute({ callId: 'c', name, arguments: args, agent, signal })
    : await systemPrompt.assemble({ agent, scope: agent, signal })
  if (result.isError) throw new Error(result.error.message)
}
const { user, system } = process.cpuUsage(start)
return (user + system) / 1000 / calls
"""


def policy(size: int) -> str:
    entry = {
        "when": "Call it to look into one part of the code. " * 3,
        "persona": "Read the part that you are given, and report each risk with its line. " * 10,
        "selected": True,
    }
    entries = {f"agent_{number}": entry for number in range(size)}
    return f"session: {{enabled: true}}\nentries: {json.dumps(entries)}"


def start_up(dsh: Dsh) -> tuple[float, float]:
    """Seconds, on the clock and of CPU, from launch until a first session is ready."""
    dsh.stop()
    start = time.perf_counter()
    dsh.start()
    dsh.session()
    return time.perf_counter() - start, dsh.js(SECONDS_OF_CPU)


def each_call(sessions: list[Session], tool: str | None) -> list[float]:
    """Milliseconds of CPU for a call in each session. With no tool, for assembling a prompt."""
    arguments = {"file_path": "a.txt"} if tool == "read" else {}
    times: list[list[float]] = [[] for _ in sessions]
    for _ in range(ROUNDS):
        for session, found in zip(sessions, times, strict=True):
            calls = CALLS if tool else CALLS // 10
            found.append(session.js(MILLISECONDS_EACH, name=tool, args=arguments, calls=calls))
    return [median(found) for found in times]


def row(label: str, without: float, with_plugin: float) -> None:
    more = with_plugin - without
    print(f"  {label:<32}{without:9.3f}{with_plugin:9.3f}{more:+9.3f}{more / without:+9.1%}")


def measure(size: int, starts: int) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        bare = stack.enter_context(Dsh(folder / "bare"))
        held = stack.enter_context(Dsh(folder / "held", policy(size)))
        print(f"{f'{size:,} entries':<34}{'without':>9}{'with':>9}{'more':>9}")
        runs = [(start_up(bare), start_up(held)) for _ in range(starts)]
        for index, label in enumerate(("start-up, s", "start-up, s of CPU")):
            row(label, *(median(run[side][index] for run in runs) for side in (0, 1)))

        env = {"OBAGENT_AGENT": "agent_0"}
        confined = stack.enter_context(Dsh(folder / "confined", held.plan, env=env))
        hosts = [bare, held, confined]
        for dsh in hosts:
            dsh.add_tool("nothing")
            (dsh.workspace / "a.txt").write_text("A line.\n")
        sessions = [dsh.session() for dsh in hosts]
        row("a tool that does nothing, ms", *each_call(sessions[:2], "nothing"))
        without, main, child = each_call(sessions, "read")
        row("read, by the main agent, ms", without, main)
        row("read, by a confined agent, ms", without, child)
        row("a prompt, ms", *each_call(sessions[:2], None))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entries", nargs="*", type=int, default=[100, 1000])
    parser.add_argument("--starts", type=int, default=21)
    options = parser.parse_args()
    for size in options.entries:
        measure(size, options.starts)
