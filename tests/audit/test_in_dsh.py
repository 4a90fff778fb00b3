"""From a real session to `audit` and `diff --replay`."""

import json

from support import obagent, policy, write
from support.audit import TESTER, logged
from support.dsh import Dsh, call, delegate, refused

BODY = "session: {enabled: true}\n" + TESTER + "    selected: true\n"


def test_a_session_is_audited_and_replayed(home, tmp_path_factory, folder):
    write(".env", "KEY=hunter2"), write("notes.md", "Private notes.")
    old = policy(BODY + "    only: {run: [ls, cat]}")
    assert obagent("host install --workspace . --yes").exit_code == 0
    with Dsh(tmp_path_factory.mktemp("run"), home=home, workspace=folder) as dsh:
        shell = (
            call("bash", command=line, description="d") for line in ("ls", "cat notes.md", "pwd")
        )
        child = dsh.script([*shell], "Done.")
        main = dsh.session().run(call("read", file_path=".env"), delegate("subagent_tester", child))
    assert [*map(refused, [main.results[0], *child.results])] == [True, False, False, True]

    assert [(c["agent"], c["tool"], c["target"], c["verdict"]) for c in logged()] == [
        ("main", "read", ".env", "deny"),
        ("main", "subagent_tester", None, "allow"),
        ("tester", "bash", "ls", "allow"),
        ("tester", "bash", "cat notes.md", "allow"),
        ("tester", "bash", "pwd", "deny"),
    ]
    text = obagent("audit").stdout
    assert "1 call by `gates.secret_files`: `main` reading `.env`" in text
    assert "`tester` can search the web, and never did" in text

    old.rename("old.yml")
    policy(BODY + "    only: {run: [ls, pwd]}")
    write("calls.json", obagent("audit --workspace . --format json").stdout)
    for flag in ("--replay", "--log calls.json"):
        found = json.loads(obagent(f"diff old.yml policy.yml {flag} --format json").stdout)[
            "replay"
        ]
        assert {effect: [c["target"] for c in found[effect]] for effect in found} == {
            "refused": ["cat notes.md"],
            "allowed": ["pwd"],
            "undecided": [],
        }
