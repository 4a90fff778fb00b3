"""What `install`, `status` and `verify` say of confined shells, in the real DSH and sandbox."""

import json
import os
from pathlib import Path

import pytest

from support import git, obagent, write
from support.host import codes, contents, install, plugin, profile
from support.tools import program

POLICY = """\
gates:
  keys: {read: [secrets/]}
  pipelines: {write: [.github/workflows/]}
  web: {fetch: ["*"], except: [docs.example]}
entries:
  tester:
    when: A.
    persona: B.
    capabilities: [shell.execute]
    only: {run: [pytest], write: [.cache/], fetch: []}
"""
SHELLS = {
    ("gates.keys", "main", "read secrets/x"),
    ("gates.pipelines", "general", "write .github/workflows/x"),
    ("gates.web", "DSH's own children", "connect to 127.0.0.1"),
    ("entries.tester.only.write", "tester", "write notes.txt"),
    ("entries.tester.only.fetch", "tester", "connect to 127.0.0.1"),
}


@pytest.fixture(autouse=True)
def bubblewrap():
    program("bwrap", how="install bubblewrap")


def shell_rows(result):
    (run,) = json.loads(result.stdout)["runs"]
    rows = (row for row in run["rules"] if row["tool"] == "bash" and row["closed"][:4] != "run ")
    return {(row["rule"], row["agent"], row["closed"]): row for row in rows}


def test_verify_proves_it_and_names_what_costs_a_shell_its_git(folder):
    write("secrets/prod.txt", "Mine.")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        git(*arguments)
    for result in (install(POLICY), obagent("host status")):
        assert (result.exit_code, {*codes(result)}) == (0, {"no-git-in-shell"})
        assert "`secrets/prod.txt`" in result.stderr
    before = contents(folder)

    result = obagent("host verify --format json")

    rows = shell_rows(result)
    assert result.exit_code == 0 and {*rows} >= SHELLS, result.output
    assert all(row["control"] and not row["skipped"] for row in rows.values()), result.output
    assert "no-git-in-shell" in result.stdout and contents(folder) == before


def test_a_shell_that_is_not_confined_is_found(home):
    loose = """
    const judge = ctx.obagentPolicy.judge, ask = judge.ask.bind(judge)
    judge.ask = async (type, fields) => (type === 'is-confined' ? false : ask(type, fields))"""
    profile(home, rows=[plugin(home, "loose", loose, ["obagentPolicy"])])
    assert codes(install(POLICY)) == []

    result = obagent("host verify --format json")

    rows = shell_rows(result)
    assert result.exit_code == 1 and {*rows} >= SHELLS, result.output
    assert all(row["differences"] == [f"`{row['closed']}` went through"] for row in rows.values())


def test_where_no_sandbox_can_run_each_command_says_what_to_do(tmp_path_factory, monkeypatch):
    programs = tmp_path_factory.mktemp("bin")
    for file in (file for each in os.get_exec_path()[::-1] for file in Path(each).glob("*")):
        if file.name != "bwrap":
            (programs / file.name).unlink(missing_ok=True)
            (programs / file.name).symlink_to(file)
    monkeypatch.setenv("PATH", str(programs))

    assert codes(install()) == []  # The defaults need none.
    results = [install(POLICY, "--yes"), obagent("host status"), obagent("host verify")]

    assert [result.exit_code for result in results] == [0, 0, 1]
    for result in results:
        assert codes(result) == ["no-sandbox"]
        assert "`tester`" in result.stderr and "bubblewrap" in result.stderr
        assert "`sandbox: false`" in result.stderr
