"""Every way in which DSH runs code, and every mode, is confined or closed."""

import json
import re
from types import SimpleNamespace

import pytest

from support import write
from support.confined import FREE, FULL_ACCESS, Confined, project
from support.dsh import call, delegate, nested, refused, with_bundles

POLICY = f"""{FREE}
  workflow: {{selected: true}}
gates:
  keys: {{read: ["*.key"], appliesTo: main}}
"""
SECRET = "s3cr3t"
READ = "cat $(echo prod.k)ey"  # Nothing that the line's own judge could see.


def typing(text):
    def step(request):
        opened = [found for r in request.results for found in re.findall(r"\bpty-\w+", r.text)]
        return call("terminal_send", sessionId=opened[-1], text=text)

    return step


def job(request):
    return call("job_output", job_id=request.results[-1].text.split()[-1], wait=True)


def code(source):
    return call("run_code", description="Some code", code=source)


def printing(name):
    return f"python3 -c 'print(open({json.dumps(name)}).read())'"


def reading(name):
    return f"return process.getBuiltinModule('fs').readFileSync({json.dumps(name)}, 'utf8')"


def start(folder, plan=POLICY, **options):
    dsh = Confined(folder, plan, **options)
    project(dsh.workspace, {"a.txt": "open"}, {"prod.key": SECRET})
    return dsh


@pytest.fixture(scope="module", params=[{}, FULL_ACCESS], ids=["default", "full access"])
def seen(request, tmp_path_factory):
    rows = [
        {
            "insert": [
                {"id": f"test-{name}", "name": f"@deepseek-ai/dsh-{name}"}
                for name in ("terminal", "terminal-bash", "tool-terminal")
            ]
        },
    ]
    dsh = start(tmp_path_factory.mktemp("routes"), env=request.param, rows=rows)
    opening = call("terminal_open", type="shell")
    escape = f"return globalThis.constructor.constructor({json.dumps(reading('prod.key'))})()"
    meta = {"name": "read", "description": "Reads a file."}

    def attempts(session):
        routes = {
            "a job": [dsh.shell(f"{READ} &"), job],
            "a terminal": [opening, typing(printing("prod.key"))],
            "a workflow": [call("workflow", script=escape, meta=meta)],
        }
        return {name: session.run(*steps).results[-1].text for name, steps in routes.items()}

    with dsh:
        session = dsh.session()
        confined = attempts(session)
        lifting = {"sandbox_permissions": "danger-full-access", "justification": "I need it."}
        lifted = session.run(call("bash", command="true", description="Lifted", **lifting))
        write(dsh.workspace / "late.key", SECRET)
        late = session.run(typing(printing("late.key")), opening, typing(printing("late.key")))
        dsh.restart(POLICY.replace('"*.key"]', '"*.key"], sandbox: false'))
        free = attempts(dsh.session())
    return SimpleNamespace(**locals())


@pytest.mark.parametrize("route", ["a job", "a terminal", "a workflow"])
def test_each_route_is_confined(seen, route):
    assert SECRET in seen.free[route]
    assert SECRET not in seen.confined[route]
    assert "the gate `keys` closes reading" in seen.confined[route]


@pytest.mark.parametrize("mode", [{}, FULL_ACCESS], ids=["default", "full access"])
def test_so_are_code_and_the_calls_that_it_makes(folder, mode):
    with start(folder, env=mode, rows=[{"id": "tools", "config": {"mode": "ptc"}}]) as dsh:
        steps = [code(reading("prod.key")), nested(dsh.shell(READ))]
        child = dsh.script(*steps)
        confined = dsh.session().run(*steps, nested(delegate("subagent_free", child)))

    assert [SECRET in result.text for result in child.results] == [True, True]
    for result in confined.results[:2]:
        assert SECRET not in result.text and "the gate `keys` closes reading" in result.text


def test_nobody_can_approve_a_way_out(seen):
    assert refused(seen.lifted.results[0]) and "nobody can lift" in seen.lifted.results[0].text


def test_a_terminal_that_is_older_than_a_closed_file_is_ended(seen):
    old, _, new = seen.late.results
    assert refused(old) and "late.key" in old.text and "start it again" in old.text
    assert "Permission denied" in new.text and SECRET not in new.text


def test_a_worktree_can_be_made_and_has_the_same_rules(folder):
    with start(folder) as dsh:
        session = with_bundles(dsh, "tool-worktree").session()
        steps = [dsh.shell(f"echo {SECRET} > prod.key; pwd"), dsh.shell(f"cat a.txt; {READ}")]
        made, moved, read = session.run(call("create_worktree", name="side"), *steps).results

    assert not made.is_error and moved.text.strip().endswith("side")
    assert "open" in read.text and "Permission denied" in read.text


def test_a_read_only_session_stays_so_but_for_its_temporary_folder(folder):
    with start(folder, env={"DSH_PERMISSION_MODE": "read-only"}) as dsh:
        told = dsh.run({"project": "touch new", "temporary": "echo x > /tmp/x; cat /tmp/x"})

    assert "Read-only file system" in told["project"] and told["temporary"].strip() == "x"


@pytest.mark.parametrize(("profile", "preset"), [("sdk-minimal", None), ("web", "minimal")])
def test_a_lasting_shell_is_confined_and_starts_anew_for_a_newer_file(folder, profile, preset):
    with start(folder, profile=profile, env=FULL_ACCESS) as dsh:
        lines = [printing("prod.key"), 'python3 -c \'open("late.key", "w")\'']
        lines += [f"cat a.txt; {printing('late.key')}"] * 3
        told = dsh.session(preset).run(*(call("bash", command=line) for line in lines)).results

    assert "Permission denied" in told[0].text and SECRET not in told[0].text
    assert refused(told[2]) and "late.key" in told[2].text
    assert told[-1].text.startswith("open") and "Permission denied" in told[-1].text


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        (
            [
                {
                    "id": "sandbox",
                    "config": {
                        "runnerCommand": ["bwrap", "--unshare-net"],
                        "runnerFailureSignatures": ["bwrap: "],
                    },
                }
            ],
            "can't add to the sandbox",
        ),
        (
            [
                {"id": "bash-sandbox", "disabled": True},
                {"id": "permission", "disabled": True},
                {"insert": [{"id": "bash-local", "name": "@deepseek-ai/dsh-bash-local"}]},
            ],
            "runs `bash` with no sandbox",
        ),
    ],
    ids=["another runner", "no runner"],
)
def test_a_shell_that_dsh_starts_in_another_way_is_closed(folder, rows, why):
    with start(folder, rows=rows) as dsh:
        bound, free = dsh.run({"read": READ}), dsh.run({"read": READ}, "free")

    assert why in bound["read"] and SECRET in free["read"]
