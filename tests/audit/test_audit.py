import os
import pty
import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent.cli import main
from obagent.review.audit import logs, tally
from support import git, obagent
from support.audit import TESTER, Session, logged, record, write_log

BODY = TESTER + "    only: {run: [pytest]}\ngates: {pushing: {action: ask, run: [git push]}}"


@pytest.fixture
def busy():
    session = Session(BODY)
    for command in ("pytest -q", "npm run lint", "npm run lint", "pip install x"):
        session.run("tester", command)
    session.call("main", "read", file_path=".env")
    session.call("main", "read", file_path="README.md")
    session.run("main", "git push")


def test_the_summary_then_the_calls(busy):
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "TIME", obagent("audit").stdout)
    assert text.replace(os.getcwd(), "HERE") == snapshot("""\
7 calls on `dsh` in `HERE`, from TIME to TIME UTC

Agent     allowed      asked    refused
tester          1          0          3
main            1          1          1

Refused
  3 calls by `entries.tester.only.run`: `tester` running `npm run lint` (2) and running `pip install x` (1)
  1 call by `gates.secret_files`: `main` reading `.env`

Asked
  1 call by `gates.pushing`: `main` running `git push`

Unused in policy.yml
  `main` can search the web, and never did
  `tester` can search the web, and never did
  `code_review`, `general`, `host-children` and `model-made` made no call

Calls
  TIME  tester  allow  bash  `pytest -q`
  TIME  tester  deny   bash  `npm run lint`  entries.tester.only.run
  TIME  tester  deny   bash  `npm run lint`  entries.tester.only.run
  TIME  tester  deny   bash  `pip install x`  entries.tester.only.run
  TIME  main    deny   read  `.env`  gates.secret_files
  TIME  main    allow  read  `README.md`
  TIME  main    ask    bash  `git push`  gates.pushing
""")


def test_the_calls_fit_a_narrow_terminal(busy, monkeypatch):
    monkeypatch.setattr("obagent.cli.audit.terminal_columns", lambda: 50)
    calls = obagent("audit --agent tester --refused").stdout.partition("Calls\n")[2]
    assert re.sub(r"\d", "0", calls) == snapshot("""\
  0000-00-00
  00:00:00  tester  deny  bash `npm run lint`
                          entries.tester.only.run
  00:00:00  tester  deny  bash `npm run lint`
                          entries.tester.only.run
  00:00:00  tester  deny  bash `pip install x`
                          entries.tester.only.run
""")


def test_json_has_the_documented_fields(busy):
    call = logged()[1]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", call.pop("time"))
    assert re.fullmatch("[0-9a-f]{12}", call.pop("plan"))
    assert call == {
        "host": "dsh",
        "session": "s1",
        "agent": "tester",
        "tool": "bash",
        "verb": "run",
        "target": "npm run lint",
        "verdict": "deny",
        "rules": ["entries.tester.only.run"],
        "project": os.getcwd(),
    }


def test_filters(busy):
    assert [call["target"] for call in logged("--refused --agent main")] == [".env"]
    assert len(logged("--refused")) == 4 and len(logged("--host dsh")) == 7
    assert obagent("audit --agent nobody").stdout == "No such calls are logged.\n"
    assert "Unused" not in obagent("audit --refused").stdout


def test_a_question_that_was_answered_with_no_is_a_refusal():
    write_log("".join(record(verdict="ask", outcome=how) for how in ("approved", "rejected")))
    assert [call["outcome"] for call in logged("--refused")] == ["rejected"]
    assert "Asked (1 approved, 1 rejected)" in obagent("audit").stdout


def test_since():
    for days in (9, 3, 0):
        time = (datetime.now(UTC) - timedelta(days=days, minutes=5)).strftime("%FT%TZ")
        write_log(record(time=time, session=str(days)), time[:10])
    for since, kept in (
        ("2w", "930"),
        ("7d", "30"),
        ("1h", "0"),
        ("1m", ""),
        ("2001-01-01", "930"),
    ):
        assert "".join(call["session"] for call in logged(f"--since {since}")) == kept
    for wrong in ("7", "yesterday", "9999999999999d"):
        assert obagent(f"audit --since {wrong}").exit_code == 2


def test_the_hosts_logs_are_merged_by_time():
    times = [f"2020-01-01T00:00:0{second}Z" for second in range(4)]
    write_log("".join(record(time=time) for time in times[::2]))
    other = "".join(record(time=time, host="claude-code") for time in times[1::2])
    write_log(other, home=Path.home() / ".claude")
    assert [call["host"] for call in logged()] == ["dsh", "claude-code"] * 2
    assert len(logged("--host claude-code")) == 2
    write_log(record(session="other"), home="other")
    assert [call["session"] for call in logged("--dsh-home other")] == ["other"]


def test_a_project_takes_in_its_worktrees_and_no_neighbour():
    git("init", "app")
    git("commit", "--allow-empty", "-m", "Start", cwd="app")
    git("worktree", "add", "../topic", cwd="app")
    names = ("app", "topic", "app2")
    write_log("".join(record(project=os.path.abspath(name), session=name) for name in names))
    for folder in ("app", "topic"):
        assert [call["session"] for call in logged(f"--workspace {folder}")] == ["app", "topic"]


def test_with_no_log():
    assert obagent("audit").stdout == "No calls are logged.\n" and logged() == []


def test_a_damaged_line_is_reported_and_skipped():
    lines = [record(), record()[:40] + "\n", "\n", record(verdict="maybe"), "[" * 3_000_000 + "\n"]
    lines += [record(format="obagent.audit/2", more=1), record(session="last")]
    write_log("".join(lines).encode() + b"\xff\0\n" * 20)
    result = obagent("audit")
    assert result.exit_code == 0 and result.stdout.startswith("2 calls")
    assert re.findall(r"jsonl:(\d+)", result.stderr)[:5] == ["2", "4", "5", "6", "8"]
    assert result.stderr.count("upgrade obagent") == 1 and "14 more records" in result.stderr


@pytest.mark.parametrize("form", ["text", "json"])
def test_logged_text_stays_text(form):
    Session("")
    text = "a\x1b[2J\r\n::error::x ##[error] \u202e `\0"
    fields = dict.fromkeys(("time", "host", "project", "session", "agent", "tool"), text)
    acts = [{"verb": "run", "target": text}]
    write_log(
        record(**fields, acts=acts, verdict="deny", rules=[text]) + record(project=f"/{text}")
    )
    output = obagent(f"audit --format {form}").output
    assert output.isascii() and "2J" in output
    assert not re.search(r"(?m)[\x00-\x09\x0b-\x1f]|##\[|^\s*::", output)


def test_counts_stay_exact_past_the_kinds_that_are_told_apart(monkeypatch):
    monkeypatch.setattr(tally, "_MOST_KINDS", 2)
    acts = ([{"verb": "read", "target": f"{number % 30}.txt"}] for number in range(60))
    write_log("".join(record(verdict="deny", rules=["gates.g"], acts=each) for each in acts))
    text = obagent("audit").stdout
    assert "60 calls by `gates.g`: `main` reading `0.txt` (2), reading `1.txt` (2) and 56" in text
    assert "The last 50 calls" in text


@pytest.mark.parametrize(("slow", "shown"), [(100, True), (10**6, False)])
def test_a_long_log_shows_progress_on_a_terminal(monkeypatch, slow, shown):
    write_log(record() * 3)
    monkeypatch.setattr(logs, "SLOW_BYTES", slow)
    screen, terminal = pty.openpty()
    with open(terminal, "w") as stderr, open(screen, "rb", buffering=0) as seen:
        monkeypatch.setattr(sys, "stderr", stderr)
        main(["audit"], standalone_mode=False)
        print("end", file=stderr, flush=True)
        said = b""
        while b"end" not in said:
            said += seen.read(4096)
    assert (b"Reading the log" in said) == shown
