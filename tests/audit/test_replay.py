import json
import os
from pathlib import Path

import pytest
from inline_snapshot import snapshot
from markdown_it import MarkdownIt

from obagent.review.audit import exchange
from support import ROOT, git, obagent, policy, write
from support.audit import TESTER, Session, logged, record, write_log

RANK = ["allow", "ask", "deny"]
POLICIES = {
    "plain": TESTER,
    "commands": TESTER
    + "gates: {g: {run: [git push, rm -rf]}, a: {action: ask, run: [git commit]}}",
    "files": TESTER + "gates: {g: {read: [secrets/], write: [.github/], sandbox: false}}",
    "sites": TESTER + "gates: {g: {fetch: ['*'], except: [docs.example], sandbox: false}}",
    "only": TESTER + "    only: {run: [pytest, npm test]}",
    "tools": TESTER.replace(", web.search", "") + "gates: {g: {tools: [web_search]}}",
    "no secrets gate": TESTER + "gates: {secret_files: {disabled: true}}",
}
LINES = [
    *("pytest -q", "npm run lint", "npm test -- -t 'a b'", "git push", "git -C app push origin"),
    *("git commit -m 'fix it'", "cat secrets/a", "cat .env", "cd secrets && cat a", "cat *.md"),
    *("rm -rf .github", "echo hi > .github/ci.yml", "curl https://docs.example/a?q=1"),
    *("curl https://me:pw@other.example", "TOKEN=1 pytest", "cat > a.txt <<EOF\nhi\nEOF"),
    *("git 'push'", "cat 'secrets/a'", "curl 'https://other.example'", "npm 'test'"),
    *("sh -c 'git push'", "cat secrets/*", "cat ~/.ssh/id_rsa"),
]
CALLS = [
    *((agent, "bash", {"command": line}) for agent in ("main", "tester") for line in LINES),
    *((agent, "web_search", {}) for agent in ("main", "tester")),
    *(("main", "read", {"file_path": name}) for name in ("secrets/a", "link", ".env", "a.md")),
    *(("main", "grep", {"path": name}) for name in (".", "secrets")),
    ("main", "bash", {"command": "cat a", "workdir": "secrets"}),
    ("main", "write", {"file_path": ".github/ci.yml"}),
    ("tester", "read", {"file_path": "/etc/hostname"}),
    *(("main", "web_fetch", {"url": f"https://{site}.example/a"}) for site in ("docs", "other")),
]


def replay(flags="old.yml policy.yml --replay"):
    result = obagent(f"diff {flags} --format json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["replay"]


def targets(flags="old.yml policy.yml --replay"):
    return {
        effect: [c["target"] for c in calls] for effect, calls in replay(flags).items() if calls
    }


def change(old, new):
    policy(old, "old.yml"), policy(new)


def test_it_foretells_what_the_guard_then_does(home):
    """For each pair of policies: a call is undecided, or its effect is what really happens."""
    write("secrets/a", "x"), write(".github/ci.yml", "x"), os.symlink("secrets/a", "link")
    verdicts = {}
    for number, (name, body) in enumerate(POLICIES.items()):
        session = Session(body)
        verdicts[name] = [session.call(agent, tool, **given) for agent, tool, given in CALLS]
        calls = logged()[-len(CALLS) :]
        numbered = [call | {"session": str(n)} for n, call in enumerate(calls)]
        write(f"{number}.json", json.dumps({"calls": numbered}))
        obagent(["compile", policy(body, f"{number}.yml")])
    undecided, effects = set(), set()
    for one, old in enumerate(POLICIES):
        for other, new in enumerate(POLICIES):
            found = replay(f"{one}.plan.json {other}.plan.json --log {one}.json")
            said = {int(call["session"]): effect for effect in found for call in found[effect]}
            effects.update(said.values())
            for number, (before, after) in enumerate(
                zip(verdicts[old], verdicts[new], strict=True)
            ):
                tighter = {"ask": "asked", "deny": "refused"}.get(after)
                real = tighter if RANK.index(after) > RANK.index(before) else "allowed"
                if said.get(number) == "undecided":
                    undecided.add(CALLS[number][2]["command"])
                else:
                    case = old, new, CALLS[number]
                    assert said.get(number) == (real if before != after else None), case
    assert effects == {"refused", "asked", "allowed", "undecided"}
    assert sorted(undecided) == snapshot(
        [
            "cat 'secrets/a'",
            "cat *.md",
            "cat secrets/*",
            "curl 'https://other.example'",
            "git 'push'",
            "npm 'test'",
            "rm -rf .github",
            "sh -c 'git push'",
        ]
    )


@pytest.fixture
def tightened():
    session = Session(TESTER + "gates: {web: {tools: [web_fetch]}}")
    for command in ["npm run lint"] * 14 + ["pytest", "npm 'test'"]:
        session.run("tester", command)
    session.run("main", "git push")
    session.call("main", "web_fetch", url="https://docs.example/a?key=1")
    Path("policy.yml").rename("old.yml")
    policy(POLICIES["only"] + "\ngates: {pushing: {action: ask, run: [git push]}}")


def test_as_text(tightened):
    plain, output = (obagent(f"diff old.yml policy.yml {flag}").stdout for flag in ("", "--replay"))
    assert output.removeprefix(plain) == snapshot("""\

Replay of 18 logged calls
  would refuse 14 calls that ran: `tester` running `npm run lint` (`entries.tester.only.run`)
  would ask before 1 call that ran: `main` running `git push` (`gates.pushing`)
  would let through 1 call that was stopped: `main` fetching `https://docs.example` (`gates.web`)
  can't tell for 1 call that ran: `tester` running `npm …` (`entries.tester.only.run`)
""")


def test_as_markdown(tightened):
    output = obagent("diff old.yml policy.yml --replay --format markdown").stdout
    assert "#### Replay of 18 logged calls\n\n- would refuse 14 calls that ran: `tester`" in output


def test_as_json_each_call_is_as_audit_gives_it(tightened):
    first = replay()["refused"][0]
    assert first.pop("would") == {"verdict": "deny", "rules": ["entries.tester.only.run"]}
    assert first == logged()[0]
    assert replay("old.yml old.yml --replay") == {"refused": [], "allowed": [], "undecided": []}
    assert "replay" not in obagent("diff old.yml policy.yml --format json").stdout


def test_against_a_revision(tightened):
    expected, new = replay(), Path("policy.yml").read_text()
    git("init")
    Path("old.yml").rename("policy.yml")
    git("add", ".")
    git("commit", "-m", "Start")
    write("policy.yml", new)
    assert replay("--base HEAD --replay") == expected
    assert obagent("diff --base HEAD --replay --fail-on widen").exit_code == 1


def test_only_this_projects_calls_count(tmp_path_factory):
    session = Session(TESTER)
    session.run("main", "git push here")
    session.run("main", "git push elsewhere", folder=tmp_path_factory.mktemp("other"))
    change(TESTER, POLICIES["commands"])
    assert len(logged()) == 2 and targets() == {"refused": ["git push here"]}


def test_a_policy_that_is_installed_from_elsewhere_finds_its_project(monkeypatch):
    for name in ("app", "policies"):
        git("init", name)
    session = Session("")
    policy("", "policies/app.yml")
    assert obagent("host install policies/app.yml --workspace app --yes").exit_code == 0
    session.run("main", "git push", folder="app")
    monkeypatch.chdir("policies")
    policy("", "old.yml"), policy(POLICIES["commands"], "app.yml")
    assert targets("old.yml app.yml --replay") == {"refused": ["git push"]}


def test_an_entry_that_goes_takes_its_calls_and_those_that_start_it():
    write_log(record(agent="tester") + record(tool="subagent_tester") + record())
    change(TESTER, TESTER + "    disabled: true")
    assert [call["tool"] for call in replay()["refused"]] == ["read", "subagent_tester"]


def test_a_call_that_no_selection_opened_is_not_said_to_have_run():
    write_log(record(tool="subagent_tester", verdict="deny", whole=True, rules=["gates.agents"]))
    change(TESTER, TESTER + "    disabled: true")
    assert targets() == {}


def test_another_hosts_names():
    acts = [{"verb": "run", "target": "git push"}]
    lines = record(host="claude-code", tool="WebSearch") + record(
        host="claude-code", tool="Bash", acts=acts
    )
    write_log(lines, home=Path.home() / ".claude")
    change("", "gates: {a: {tools: [web_search]}, b: {run: [git push]}}")
    assert [call["tool"] for call in replay()["refused"]] == ["WebSearch", "Bash"]


def test_the_proxy_holds_only_the_rules_of_the_sandbox():
    write_log(record(tool="proxy", acts=[{"verb": "fetch", "target": "https://a.example"}]))
    for sandbox, expected in (("true", {"refused": ["https://a.example"]}), ("false", {})):
        change("", f"gates: {{g: {{fetch: [a.example], sandbox: {sandbox}}}}}")
        assert targets() == expected


def test_what_the_log_cannot_show_is_said():
    outside = [{"verb": "read", "target": "//srv/shared/a"}]
    line = record(agent="tester", tool="bash", acts=[{"verb": "run", "target": "pytest"}])
    write_log(record(agent="tester", acts=outside) + line)
    change(TESTER + "allowlists: {paths: [/srv/shared]}", TESTER + "    only: {fetch: []}")
    assert targets() == {"undecided": ["//srv/shared/a"]}
    assert "the sandbox of `tester` changes" in obagent("diff old.yml policy.yml --replay").stdout


def test_logged_text_stays_text_and_fits_a_comment():
    text = "git push `<img src=x> @all [a](b)\n# h ##[error]" + "\u202e" * 90
    agents = (f"host-children{n}" if n else "main" for n in range(40))
    acts = [{"verb": "run", "target": "git push; " + text}]
    write_log("".join(record(agent=agent, tool="bash", acts=acts) for agent in agents))
    change("", "gates: {g: {run: [git push]}}")
    output = obagent("diff old.yml policy.yml --replay --format markdown").stdout
    page = MarkdownIt().render(output)
    assert "img src" in page and not any(mark in page for mark in ("<img", "<a ", "<h1", "##["))


DOCUMENTED = "time host session agent tool verb target verdict rules plan".split()
FORMS = {
    "as printed": lambda text: text.encode(),
    "pretty": lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True).encode(),
    "from Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "joined": lambda text: f'{{"calls": []}}{text}'.encode(),
    "only the documented fields": lambda text: json.dumps(
        {"calls": [{key: call[key] for key in DOCUMENTED} for call in json.loads(text)["calls"]]}
    ).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_exported_log_gives_the_same_on_another_machine(tightened, form, monkeypatch):
    expected = targets()
    Path("calls.json").write_bytes(FORMS[form](obagent("audit --format json").stdout))
    monkeypatch.setenv("DSH_HOME", "nowhere")
    monkeypatch.setattr(exchange, "MAX_RECORD_BYTES", 600)  # So that it is read in many pieces.
    assert targets() == {} and targets("old.yml policy.yml --log calls.json") == expected
    assert len(replay("old.yml policy.yml --log calls.json --log calls.json")["refused"]) == 28


@pytest.mark.parametrize(
    ("data", "said"),
    [
        *((data, "damaged-log") for data in (b"", b"[]", b'{"calls": [', b'{"calls": []} x')),
        (b'{"calls": [' + b"[" * 100_000, "damaged-log"),
        ('{"calls": []}'.encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_file_that_is_no_export_is_refused(data, said):
    change("", "")
    Path("calls.json").write_bytes(data)
    result = obagent("diff old.yml policy.yml --log calls.json --format json")
    assert (result.exit_code, result.stdout) == (1, "") and said in result.stderr


def test_a_wrong_call_in_an_export_is_reported_at_its_line(tightened):
    write("calls.json", obagent("audit --format json").stdout.replace('"allow"', '"yes"', 1))
    result = obagent("diff old.yml policy.yml --log calls.json")
    assert "would refuse 13 calls" in result.stdout and "calls.json:3" in result.stderr


def test_an_export_of_the_first_release_with_a_log_still_opens():
    change(TESTER, POLICIES["files"])
    stored = ROOT / "tests/stored/2/calls.json"
    assert targets(f"old.yml policy.yml --log '{stored}'") == {
        "refused": ["secrets/a", "cat a"],
        "undecided": ["cat …"],
    }
