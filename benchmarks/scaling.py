"""Times each command on inputs of many shapes, at one size and at ten times that.

    python benchmarks/scaling.py [--runs N] [WORD ...]

A WORD picks the cases whose names hold it. Each figure is the median CPU time of the process.
"""

import argparse
import json
import random
import shlex
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from workload import generate, measure, write_obagent

OBAGENT = str(Path(sys.executable).with_name("obagent"))
ROLE = Path(__file__).parents[1] / "examples/roles/roles/release-writer"
Shape = Callable[[Path, int], None]


def save(path: Path, **sections: Any) -> None:
    data = {"version": 1, "defaultsRevision": 6, **sections}
    path.write_text(json.dumps(data, indent=1, ensure_ascii=False), encoding="utf-8")


def entries(count: int, **keys: Any) -> dict[str, Any]:
    return {f"agent_{n}": {"when": "Call it.", "persona": f"Do {n}.", **keys} for n in range(count)}


def plain(folder: Path, size: int) -> None:
    write_obagent(generate(size, seed=7), folder)


def chinese(folder: Path, size: int) -> None:
    letters = [chr(code) for code in range(0x4E00, 0x5600)]
    rng, agents = random.Random(1), entries(size)
    for agent in agents.values():
        lines = ("".join(rng.choices(letters, k=40)) + "。" for _ in range(15))
        agent["persona"] = "你在{{ team }}团队工作。\n" + "\n".join(lines)
    save(folder / "policy.yml", vars={"team": "支付"}, entries=agents)


def loops(folder: Path, size: int) -> None:
    persona = "{% for r in rules %}{{ loop.index }}. {{ r | capitalize }}\n{% endfor %}"
    rules = [f"keep rule {n}" for n in range(20)]
    save(folder / "policy.yml", vars={"rules": rules}, entries=entries(size, persona=persona))


def layers(folder: Path, size: int) -> None:
    for depth in range(5):
        agents = entries(size, limits={"maxTurns": 50 - depth})
        extends = [f"{depth - 1}.yml"] if depth else []
        save(folder / f"{depth}.yml", extends=extends, entries=agents)
    save(folder / "policy.yml", extends=["4.yml"])


def mcp(folder: Path, size: int) -> None:
    """A server of ten tools for each gate, bound to a capability that one entry asks for."""
    servers = {f"s{s}.use": [f"mcp__s{s}__t{t}" for t in range(10)] for s in range(size // 10)}
    gates = {
        f"g{s}": {"action": "ask", "tools": [f"mcp__s{s}__*"], "appliesTo": "main"}
        for s in range(len(servers))
    }
    agents = entries(len(servers))
    for agent, capability in zip(agents.values(), servers, strict=True):
        agent["capabilities"] = ["filesystem.read", capability]
    tools = [tool for server in servers.values() for tool in server]
    host = {"tools": tools}
    save(folder / "policy.yml", host=host, capabilities=servers, gates=gates, entries=agents)


def errors(folder: Path, size: int) -> None:
    slips = [{"denyTool": []}, {"capabilities": ["web.serch"]}, {"persona": "{{ tema }}"}]
    agents = entries(size)
    for number, id in enumerate([*agents]):
        if number % 4 == 3:
            agents[f"{id}x"] = {"disabled": True}
        else:
            agents[id] |= slips[number % 4]
    save(folder / "policy.yml", vars={"team": "A"}, entries=agents)


def many(folder: Path, size: int) -> None:
    save(folder / "org.yml", entries=entries(20), authoring={"maxEntries": 4})
    for number in range(size):
        save(folder / f"p{number}.yml", extends=["org.yml"], entries=entries(30))


def stale(folder: Path, size: int) -> None:
    presets = {f"p{n}": ["code_audit", f"agent_{n}"] for n in range(size // 10)}
    save(
        folder / "policy.yml",
        defaultsRevision=1,
        entries=entries(size),
        session={"presets": presets},
    )


def hub(folder: Path, size: int) -> None:
    """A `path` hub of renamed copies of the example role, all but the first in use."""
    for number in range(size):
        for file in filter(Path.is_file, ROLE.rglob("*")):
            copy = folder / f"roles/r{number}" / file.relative_to(ROLE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(file.read_bytes().replace(ROLE.name.encode(), b"r%d" % number))
    # `official` is a folder too, so that no command contacts it.
    hubs = {"official": {"path": "roles", "trustedPublishers": ["com.example"]}}
    roles = {f"r{n}": {"role": f"official/r{n}"} for n in range(1, size)}
    save(folder / "policy.yml", hubs=hubs, entries=roles)


def compiled(folder: Path, size: int) -> None:
    """old.plan.json and policy.plan.json, which differ in every entry."""
    write_obagent(generate(size, seed=8), folder)
    measure([OBAGENT, "compile", "-o", "old.plan.json"], folder)
    plain(folder, size)
    measure([OBAGENT, "compile"], folder)


def both_sides(folder: Path, sections: Callable[[str], dict[str, Any]]) -> None:
    """old.plan.json and policy.yml, whose patterns differ by a suffix."""
    hosts = {"targets": ["dsh", "claude-code", "opencode"]}
    for name, suffix in (("old", ""), ("policy", "x")):
        save(folder / f"{name}.yml", host=hosts, session={"enabled": True}, **sections(suffix))
    measure([OBAGENT, "compile", "old.yml", "policy.yml"], folder)


def gates(folder: Path, size: int) -> None:
    """Gates on all four verbs, all of which change, and a check for every twenty."""

    def sections(end: str) -> dict[str, Any]:
        kinds = [
            lambda n: {"read": [f"data/set{n}/", f"*.p{n}{end}"], "except": [f"data/set{n}/a.md"]},
            lambda n: {"write": [f"./pkg/m{n}/gen{end}/", f"pkg/m{n}/**/*.lock"]},
            lambda n: {"run": [f"kubectl delete{end} ns{n}", f"job{n} --force"]},
            lambda n: {"fetch": [f"*.corp{n}{end}.example"], "except": [f"a.corp{n}.example"]},
        ]
        claims = ({"read": f"./data/set{n}/raw/"} for n in range(0, size, 20))
        return {
            "gates": {f"gate_{n}": kinds[n % 4](n) for n in range(size)},
            "checks": {f"c_{n}": {"agent": "*", "cannot": [c]} for n, c in enumerate(claims)},
            "entries": entries(5, permission="full", selected=True),
        }

    both_sides(folder, sections)


def long_lists(folder: Path, size: int) -> None:
    """A few rules with many patterns each, of which a tenth change."""

    def sections(end: str) -> dict[str, Any]:
        def each(form: str) -> list[str]:
            return [form.format(f"{n}{end * (n % 10 == 0)}") for n in range(size)]

        only = {"write": each("apps/a{}/"), "run": each("make t{}"), "fetch": each("h{}.example")}
        return {
            "gates": {"keys": {"read": each("*.k{}"), "except": each("test/f{0}.k{0}")}},
            "entries": entries(1, permission="full", selected=True, only=only),
        }

    both_sides(folder, sections)


def teams(folder: Path, size: int) -> None:
    """Each team has a folder, an entry that writes only there, and a gate on the other teams."""

    def sections(end: str) -> dict[str, Any]:
        agents = entries(size, permission="full", selected=True)
        for id, agent in agents.items():
            agent["only"] = {"write": [f"teams/{id}/src{end}/"]}
        private = {id: {"read": [f"./hr/{id}/"], "appliesTo": [id]} for id in agents}
        check = {"agent": "children", "except": ["general", "host-children"]}
        checks = {"ci": check | {"cannot": [{"write": "./ci/"}]}}
        return {"entries": agents, "gates": private, "checks": checks}

    both_sides(folder, sections)


LOAD = (
    f"{sys.executable} -c \"import obagent; obagent.load_plan('policy.plan.json').view().agent()\""
)
# A name, what to write, the smaller size, and the command.
CASES: list[tuple[str, Shape, int, str]] = [
    ("compile: Chinese templates", chinese, 1_000, "compile"),
    ("compile: templates with a 20-round loop", loops, 100, "compile"),
    ("compile: entries in each of five layers", layers, 200, "compile"),
    ("compile: MCP tools, with a gate for every ten", mcp, 200, "compile"),
    ("compile: errors", errors, 1_000, "compile"),
    ("compile: errors, as SARIF", errors, 1_000, "compile --format sarif"),
    ("compile: policies in one call", many, 3, "compile p*.yml"),
    ("compile --check", compiled, 1_000, "compile --check"),
    ("migrate", stale, 1_000, "migrate"),
    ("show", compiled, 1_000, "show policy.plan.json"),
    ("show: MCP tools", mcp, 200, "show"),
    ("show --agent", compiled, 1_000, "show policy.plan.json --agent main"),
    ("show --format html", compiled, 500, "show policy.plan.json --format html"),
    ("explain", plain, 1_000, "explain policy.yml filesystem.write"),
    ("diff: every entry replaced", compiled, 1_000, "diff old.plan.json policy.plan.json"),
    ("hub search: roles", hub, 50, "hub search release"),
    ("hub inspect: roles", hub, 50, "hub inspect official/r0"),
    ("hub add: roles", hub, 50, "hub add official/r0"),
    ("update: roles", hub, 50, "update"),
    ("load_plan and a view", compiled, 1_000, LOAD),
]
CASES += [
    (f"rules, {shape.__name__.replace('_', ' ')}: {name}", shape, size, command)
    for shape, size in ((gates, 200), (long_lists, 200), (teams, 100))
    for name, command in {
        "compile": "compile",
        "show": "show policy.plan.json",
        "show --format html": "show policy.plan.json --format html",
        "explain": "explain --write src/a.py",
        "diff": "diff old.plan.json policy.plan.json",
        "host install": "host install --host dsh",
    }.items()
]


def time_case(shape: Shape, size: int, command: str, runs: int) -> tuple[float, float]:
    usages = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # Apart, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as apart:
                apart.submit(shape, folder, size).result()
            words = shlex.split(command)
            argv = words if command == LOAD else [OBAGENT, *words]
            if "*" in argv[-1]:
                argv[-1:] = map(str, folder.glob(argv[-1]))
            usages.append(measure(argv, folder, status_wanted=int(shape is errors)))
    return median(run.cpu_ms for run in usages), max(run.peak_mb for run in usages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Case | Size | Time | At 10× | Growth | Memory at 10× |\n|---|--:|--:|--:|--:|--:|")
    for name, shape, size, command in CASES:
        if any(word in name for word in options.words):
            small, _ = time_case(shape, size, command, options.runs)
            large, memory = time_case(shape, size * 10, command, options.runs)
            figures = f"{small:,.0f} ms | {large:,.0f} ms | {large / small:.1f}× | {memory:.0f} MB"
            print(f"| {name} | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
