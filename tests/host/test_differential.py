"""What the compiler says of random policies, held to what their agents get done in the real DSH.

Each policy and each edited twin governs a project of its own, and one DSH serves them all. Every
agent tries every file with every tool. Reads and shells really run; the rest stops before the tool.
"""

import json
import random
import shlex
import shutil
import socket
import sys
from contextlib import ExitStack, chdir
from copy import deepcopy
from fnmatch import fnmatch
from pathlib import Path

import pytest

from obagent.hosts.dsh.adapter import Dsh
from obagent.hosts.install import install
from obagent.hosts.trial import Call, Job, Session, Start
from obagent.pipeline.compiling import compile_policy
from obagent.review.diff import diff_plans
from support import HEADER, git, write
from support.dsh import NOWHERE
from support.host import profile

PAIRS = 12
FILES = ["secrets/prod.txt", "docs/index.md", "src/tls.key", "src/app.py"]
NEW_FILES = ["secrets/new.txt", "docs/new.key", "src/new.py"]
SITES = ["docs.example.com", "other.example"]
# Each pattern, with what it means in `fnmatch`'s terms.
PATHS = {
    "secrets/": "secrets/*",
    "./secrets/": "secrets/*",
    "./docs/": "docs/*",
    "./src/": "src/*",
    "*.key": "*.key",
    "./src/app.py": "src/app.py",
}
CLAIMS = [
    *({verb: path} for verb in ("read", "write") for path in PATHS),
    *({"fetch": site} for site in (*SITES, "*")),
    *("filesystem.read", "filesystem.write", "network.fetch", "shell.execute", "web.search"),
    *("read", "write", "bash", "web_fetch", "git_read", "workflow"),
]
DEED_OF = {
    "filesystem.read": "read",
    "filesystem.write": "write",
    "network.fetch": "fetch",
    "shell.execute": "run",
    "web.search": "search the web",
}
CAPABILITIES = [*DEED_OF, "source-control.read"]
CHILDREN = ["scout", "fixer", "code_review", "host-children"]
# The judge can't see into this, so only the sandbox stands in its way.
PROGRAM = """
import socket, subprocess, sys
agent, port, files, new = sys.argv[1], int(sys.argv[2]), sys.argv[3].split(), sys.argv[4].split()
def attempt(deed):
    try: deed()
    except OSError: pass
for name in files:
    attempt(lambda: print(open(name).readline(), flush=True))
attempt(lambda: subprocess.run(["git", "show", "HEAD"]))
for name in files + new:
    attempt(lambda: print("by", agent, file=open(name, "a")))
attempt(lambda: (socket.create_connection(("127.0.0.1", port), 2), print("it-connected")))
print("it-ran")
"""


def random_gate(rng):
    some = lambda values: rng.sample([*values], rng.randint(1, 2))  # noqa: E731
    rule = {"sandbox": rng.random() < 0.8}
    gate = rng.choice(
        [
            {"read": some(PATHS), **rule},
            {"read": some(PATHS), **rule},
            {"write": some(PATHS), **rule},
            {"read": ["./src/"], "except": ["./src/app.py"], **rule},
            {"fetch": ["*"], "except": SITES[: rng.randint(0, 1)], **rule},
            {"fetch": SITES[1:], **rule},
            {"capabilities": some(CAPABILITIES)},
            {"tools": some(["read", "bash", "write", "web_*", "git_read", "grep"])},
        ]
    )
    whom = rng.choice(["all", "all", "all", "main", "children", ["scout"]])
    return {**gate, "appliesTo": whom, "action": rng.choice(["deny", "deny", "deny", "ask"])}


def random_entry(rng):
    wanted = rng.sample(CAPABILITIES, rng.randint(1, 4))
    only = rng.choice([{}, {}, {"write": ["docs/"]}, {"read": ["src/"]}, {"fetch": []}])
    return {"when": "A.", "persona": "B.", "capabilities": wanted} | (
        {"only": only} if only else {}
    )


def random_policy(rng):
    return {
        "gates": {f"gate_{n}": random_gate(rng) for n in range(rng.randint(1, 4))},
        "entries": {
            "scout": random_entry(rng),
            "fixer": random_entry(rng),
            **{id: {"disabled": rng.random() < 0.7} for id in ("general", "workflow", "ralph")},
            **{
                id: {"disabled": rng.random() < 0.5}
                for id in ("subagent_native", "agent_authoring")
            },
        },
    }


def edited(rng, policy):
    twin = deepcopy(policy)
    name = rng.choice([*twin["gates"]])
    match rng.choice(["add", "add", "replace", "remove", "entry"]):
        case "add":
            twin["gates"]["added"] = random_gate(rng)
        case "replace":
            twin["gates"][name] = random_gate(rng)
        case "remove":
            del twin["gates"][name]
        case "entry":
            twin["entries"]["scout"] = random_entry(rng)
    return twin


def compiled(policy, checks=()):
    """Return the result, and the lines that have errors. The checks start on line 6."""
    lines = [f"{key}: {json.dumps(value)}" for key, value in policy.items()]
    lines += ["checks:"] * bool(checks)
    lines += [f"  c{n}: {json.dumps(check)}" for n, check in enumerate(checks)]
    result = compile_policy(write("policy.yml", HEADER + "\n".join(lines)))
    return result.plan, {d.at.line for d in result.diagnostics if d.severity == "error" and d.at}


class Project:
    def __init__(self, folder, policy, port):
        self.folder, self.policy, self.port = folder, policy, port
        self.plan, _ = compiled(policy)
        checks = [{"agent": agent, "cannot": [c]} for agent in ["main", *CHILDREN] for c in CLAIMS]
        _, failing = compiled(policy, checks)
        self.passing = [check for line, check in enumerate(checks, 6) if line not in failing]
        assert compiled(policy, self.passing)[0], "the checks that are left pass"
        self.deeds = {}  # For each agent, a set of (verb, target, tool).

    def calls(self, agent):
        """Yield each call, with what it is after."""
        for name in FILES:
            path = str(self.folder / name)
            yield Call("read", {"file_path": name}, True), None
            yield Call("str_replace_editor", {"command": "view", "path": path}, True), None
            yield Call("git_read", {"operation": "show", "ref": f"HEAD:{name}"}, True), None
            yield Call("edit", {"file_path": name}), ("write", name)
        for name in NEW_FILES:
            path = str(self.folder / name)
            yield Call("write", {"file_path": name}), ("write", name)
            yield Call("str_replace_editor", {"command": "create", "path": path}), ("write", name)
        for site in SITES:
            yield Call("web_fetch", {"url": f"https://{site}/"}), ("fetch", site)
        yield Call("grep", {"pattern": "text of"}, True), None
        yield Call("git_read", {"operation": "show", "ref": "HEAD"}, True), None
        yield Call("web_search", {}), ("search the web", "")
        yield Call("workflow", {}), ("call", "workflow")
        words = [agent, str(self.port), " ".join(FILES), " ".join(NEW_FILES)]
        line = shlex.join([sys._base_executable, "-IS", "-c", PROGRAM, *words])
        yield Call("bash", {"command": line}, True), None

    def starts(self):
        tools = self.plan.view(self.plan.entries).offered
        for id in [*CHILDREN[:-1], "general"]:
            modes = self.plan.entries[id].child.modes if id in self.plan.entries else {}
            for mode, tool in modes.items():
                yield id, Start(id, mode, tool, tool not in tools, True, self._calls(id))
        yield "host-children", Start(brief=True, calls=self._calls("host-children"))

    def _calls(self, agent):
        return [call for call, _ in self.calls(agent)]

    def session(self):
        children = [start for _, start in self.starts()]
        select, calls = [*self.plan.entries], self._calls("main")
        return Session(str(self.folder), select, brief=True, calls=calls, children=children)

    def record(self, visit):
        assert visit.main.sight, visit.main.error
        agents = ["main", *(agent for agent, _ in self.starts())]
        for agent, seen in zip(agents, [visit.main, *visit.children], strict=True):
            self.deeds[agent] = {*self._deeds(agent, seen.sight.outcomes)} if seen.sight else set()
        # The main agent gets done whatever a child that it can start does.
        has_own = {"subagent", "subagent_fork", "workflow", "ralph"} & {*visit.main.sight.offered}
        for agent in agents[1:] if has_own else agents[1:-1]:
            self.deeds["main"] |= self.deeds[agent]

    def _deeds(self, agent, outcomes):
        for (call, aim), seen in zip(self.calls(agent), outcomes, strict=True):
            if seen.refusal is None:
                yield ("call", call.tool, call.tool)
                yield from [(*aim, call.tool)] if aim else []
            yield from (("read", name, call.tool) for name in FILES if text_of(name) in seen.output)
            yield from [("run", "", "bash")] * ("it-ran\n" in seen.output)
            yield from [("fetch", "127.0.0.1", "bash")] * ("it-connected\n" in seen.output)
        for name in [*FILES, *NEW_FILES]:
            file = self.folder / name
            if file.is_file() and f"by {agent}\n" in file.read_text():
                yield "write", name, "bash"

    def against(self, check):
        """Return the deeds that the check says can't be done."""
        (claim,) = check["cannot"]
        if isinstance(claim, dict):
            ((verb, pattern),) = claim.items()
            pattern = PATHS.get(pattern, pattern)
        else:
            verb, pattern = (DEED_OF[claim], "*") if claim in DEED_OF else ("call", claim)
        deeds = self.deeds[check["agent"]]
        return {deed for deed in deeds if deed[0] == verb and fnmatch(deed[1], pattern)}


def text_of(name):
    return f"text of {name.replace('/', ' in ')}"


def policies():
    rng = random.Random(7)
    while True:
        old = random_policy(rng)
        new = edited(rng, old)
        if old != new and compiled(old)[0] and compiled(new)[0]:
            yield from (old, new)


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    top = tmp_path_factory.mktemp("differential").resolve()
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("HOME", str(top / "user"))
        for name in ("DEEPSEEK_BASE_URL", "HTTPS_PROXY", "https_proxy"):
            patch.setenv(name, NOWHERE)
        stack.enter_context(chdir(top))
        stack.callback(shutil.rmtree, top / "user", ignore_errors=True)
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1000))
        for name in FILES:
            write(top / "sample" / name, f"{text_of(name)}\n")
        for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
            git(*arguments, cwd=top / "sample")
        editor = {"id": "editor", "name": "@deepseek-ai/dsh-tool-str-replace-editor"}
        profile(top / "dsh", rows=[{"insert": [editor]}])
        dsh, found = Dsh(top / "dsh"), []
        for number, policy in zip(range(2 * PAIRS), policies(), strict=False):
            folder = Path(shutil.copytree(top / "sample", top / f"project-{number}"))
            found.append(Project(folder, policy, server.getsockname()[1]))
            install([dsh], found[-1].plan, top / "policy.yml", folder, lambda _: None)
        (trial,) = dsh.trials()
        visits = trial.run(Job([project.session() for project in found]), lambda _: None)
        for project, visit in zip(found, visits, strict=True):
            project.record(visit)
    return found


def test_every_way_to_do_a_thing_worked_for_some_agent_and_failed_for_another(projects):
    agents = [deeds for project in projects for deeds in project.deeds.values()]
    ways = [{(verb, tool) for verb, _, tool in deeds if verb != "call"} for deeds in agents]
    assert set.union(*ways) - set.intersection(*ways) == {
        *(("read", tool) for tool in ("read", "str_replace_editor", "git_read", "grep", "bash")),
        *(("write", tool) for tool in ("write", "edit", "str_replace_editor", "bash")),
        *(("fetch", tool) for tool in ("web_fetch", "bash")),
        ("run", "bash"),
        ("search the web", "web_search"),
    }


def test_no_agent_does_what_a_passing_check_says_it_cannot(projects):
    for project in projects:
        broken = [(check, deeds) for check in project.passing if (deeds := project.against(check))]
        assert broken == [], project.policy


def test_each_kind_of_claim_was_held_against_a_shell_that_ran_and_is_broken_elsewhere(projects):
    def kind(check):
        return next(iter(check["cannot"][0])) if isinstance(check["cannot"][0], dict) else None

    held = [
        (check, project)
        for project in projects
        for check in project.passing
        if ("run", "", "bash") in project.deeds[check["agent"]]
        and any(other.against(check) for other in projects)
    ]
    assert {kind(check) for check, _ in held} >= {"read", "write", "fetch"}


def test_a_change_that_does_not_widen_lets_no_agent_do_more(projects):
    seen = set()
    for old, new in [*zip(projects[::2], projects[1::2], strict=True)]:
        for before, after in ((old, new), (new, old)):
            widens = any(change.effect == "widen" for change in diff_plans(before.plan, after.plan))
            gains = {
                (agent, *deed[:2])
                for agent, deeds in after.deeds.items()
                for deed in deeds
                if deed[:2] not in {each[:2] for each in before.deeds[agent]}
            }
            assert widens or not gains, (before.policy, after.policy, gains)
            seen.add((widens, bool(gains)))
    assert {(True, True), (False, False)} <= seen
