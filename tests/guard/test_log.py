"""The audit log's files. tests/plugin/test_rules.py has what a real host puts in them."""

import resource
import signal
import time
from multiprocessing import get_context
from pathlib import Path

import msgspec
import pytest

from obagent.guard.audit import log
from obagent.guard.audit.log import Log, log_files, log_folder
from obagent.guard.audit.record import FORMAT, Logged
from obagent.guard.calls import Caller
from obagent.judge.decision import Decision
from obagent.judge.sites import Site
from support import write
from support.guard import Guarded, logged

FOLDER = log_folder("home")
TODAY = time.strftime("%F", time.gmtime())


def record(session):
    fields = dict.fromkeys(["host", "project", "plan", "agent", "tool"], "x")
    return Logged(format=FORMAT, time=TODAY, session=str(session), verdict="allow", **fields)


def in_processes(work, count):
    processes = [get_context("fork").Process(target=work, args=[n]) for n in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert {process.exitcode for process in processes} == {0}


def test_hosts_append_at_once_to_files_that_only_their_owner_reads(monkeypatch):
    monkeypatch.setattr(log, "FILE_BYTES", 20_000)

    def append(host):
        own = Log(FOLDER)
        for number in range(300):
            own.append(record(host * 300 + number))

    in_processes(append, 4)

    assert sorted(int(each["session"]) for each in logged("home")) == [*range(1200)]
    assert len(log_files(FOLDER)) > 4
    assert {path.stat().st_mode & 0o77 for path in (FOLDER, *FOLDER.iterdir())} == {0}


def test_a_full_disk_loses_the_record_that_did_not_fit_and_no_other():
    def fill(_):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
        for session in ("first", "cut", "lost"):
            Log(FOLDER).append(record(session))

    in_processes(fill, 1)
    Log(FOLDER).append(record("later"))

    first, cut, later = log_files(FOLDER)[0].read_bytes().splitlines()
    whole = [msgspec.json.decode(line, type=Logged) for line in (first, later)]
    assert whole == [record("first"), record("later")] and not cut.endswith(b"}")


def test_the_oldest_files_go_when_they_are_too_old_or_too_many(monkeypatch):
    def day(age):
        return f"{time.strftime('%F', time.gmtime(time.time() - age * 86400))}.0000.jsonl"

    for age in (1, 2, 179, 181):
        write(FOLDER / day(age), "x" * 1000)
    Log(FOLDER).append(record(1))
    by_age = [file.name for file in log_files(FOLDER)]
    (FOLDER / day(0)).unlink()
    monkeypatch.setattr(log, "MAX_BYTES", log.FILE_BYTES + 1500)
    Log(FOLDER).append(record(2))

    assert by_age == [*map(day, (179, 2, 1, 0))]
    assert [file.name for file in log_files(FOLDER)] == [day(1), day(0)]


@pytest.fixture
def held(folder):
    return Guarded(folder, "gates: {pushing: {action: ask, run: [git push]}}")


def test_a_log_that_cannot_be_written_stops_no_call(held):
    write(log_folder(held.guard.home), "A file is in the way.")

    assert held.judge("main", "bash", command="ls").verdict == "allow"


def test_a_question_is_logged_once_with_its_end(held):
    for id in "abc":
        held.judge("main", "bash", command=f"git push {id}", id=id)
    held.guard.audit.ended("b", "rejected")
    held.guard.audit.ended("b", "approved")
    held.guard.audit.close()

    assert [(each["acts"][0]["target"], each["outcome"]) for each in logged(held.guard.home)] == [
        ("git push b", "rejected"),
        ("git push a", "unanswered"),
        ("git push c", "unanswered"),
    ]


def test_what_is_typed_into_a_terminal_may_be_a_password(held):
    held.judge("main", "terminal_send", text="hunter2")
    held.judge("main", "terminal_send", text="git push")

    assert [each["acts"][0]["target"] for each in logged(held.guard.home)] == ["…", "git push"]


def test_a_connection_is_logged_unless_the_install_keeps_no_log(held, folder):
    index = Path(held.guard.plans.state, "installed.json")

    for _ in ("on", "off"):
        caller = Caller(held.guard.setting(str(folder)), "general")
        held.guard.log_connection(caller, Site("a.test", 22), Decision("deny", ("gates.web",)))
        held.judge("main", "read", file_path="a")
        index.write_text(index.read_text().replace("{", '{"audit": false,', 1))

    assert [(each["tool"], each["acts"][0]["target"]) for each in logged(held.guard.home)] == [
        ("proxy", "https://a.test:22"),
        ("read", "a"),
    ]
