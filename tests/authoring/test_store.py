"""The store under many writers, a kill and damage."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event

import pytest

from obagent.hosts.dsh.authored.store import DAMAGED
from support import obagent
from support.authoring import ON, add_record, authored, create, history, request, store_of, update
from support.dsh import call, refused, wait_until
from support.host import install

# The model's own loop is too slow to make writers collide.
CALL_MANY = """
const results = []
for (const [name, args] of calls) {
  const signal = new AbortController().signal
  const call = { agent, name, arguments: args, callId: crypto.randomUUID(), signal }
  results.push(!(await ctx.get('tools').execute(call)).isError)
}
return results
"""
REMOVE_MANY = """
import sys
from obagent.cli import main
for id in sys.argv[3:]:
    where = ["--dsh-home", sys.argv[1], "--workspace", sys.argv[2]]
    assert not main(["authored", "remove", id, *where], standalone_mode=False)
"""


def call_many(session, calls):
    return session.js(CALL_MANY, calls=[(made.tool, made.arguments) for made in calls])


def test_two_hosts_and_the_command_line_lose_nothing_and_keep_the_quota(start):
    quota, old = 60, [f"old{number}" for number in range(40)]
    body = ON + f"authoring: {{maxEntries: {quota}}}"
    one = start(body)
    two = start(body, home=one.home, workspace=one.workspace)
    sessions, store = [one.session(), two.session()], store_of(one)
    assert all(call_many(sessions[0], map(create, old)))
    removed = Event()

    def make(session, prefix):
        outcomes = {}
        while True:
            if len(outcomes) > 300:
                removed.wait()
            last, done = removed.is_set(), len(outcomes)
            ids = [f"both{done}", *(f"{prefix}{done + number}" for number in range(20))]
            outcomes |= zip(ids, call_many(session, map(create, ids)), strict=True)
            if last and not all(outcomes[id] for id in ids[1:]):
                return outcomes

    with ThreadPoolExecutor() as pool:
        command = [sys.executable, "-c", REMOVE_MANY, one.home, one.workspace, *old]
        remover = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: len(store.current()) < len(old) or remover.poll() is not None)
        making = [pool.submit(make, *each) for each in zip(sessions, "ab", strict=True)]
        status = remover.wait()
        removed.set()
        outcomes = [item for future in making for item in future.result().items()]

    events = store.events()
    assert status == 0 and not any(event.damage for event in events)
    assert sorted(store.current()) == sorted(id for id, made in outcomes if made)
    assert len(store.current()) == quota
    assert [event.revision for event in events] == [*range(1, 2 * len(old) + len(outcomes) + 1)]
    stored = 0
    for event in events:
        stored += {"create": 1, "remove": -1, "refuse": 0}[event.action]
        assert stored <= quota
    assert sum(a.session != b.session for a, b in pairwise(events)) > 5, "they never overlapped"


@pytest.mark.parametrize("step", ["writeFileSync", "renameSync"])
def test_a_kill_in_the_middle_of_a_write_blocks_nobody(start, step):
    dsh = start(ON)
    session = dsh.session()
    session.run(create("scout"))
    # DSH stops itself at that step of the write, with half a file on disk or all of it.
    pid = dsh.js(
        """
        const fs = process.getBuiltinModule('node:fs')
        const real = fs[step]
        fs[step] = (path, data, ...rest) => {
          if (!String(path).includes('draft-')) return real(path, data, ...rest)
          if (step === 'writeFileSync') real(path, data.slice(0, 40))
          fs.mkdirSync(reached)
          process.kill(process.pid, 'SIGSTOP')
        }
        process.getBuiltinModule('node:module').syncBuiltinESMExports()
        return process.pid
        """,
        step=step,
        reached=str(dsh.folder / "reached"),
    )
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(call_many, session, [update("scout", identityPrompt="New.")])
        wait_until((dsh.folder / "reached").exists)
        os.kill(pid, signal.SIGKILL)
        assert writing.exception()

    assert [*store_of(dsh).folder.glob("draft-*/update.scout.json")]
    assert "You are scout." in authored(dsh, "list").stdout
    dsh.restart()
    assert "You are scout." in session.child("subagent_scout").system
    assert not session.run(create("next")).results[0].is_error
    assert authored(dsh, "remove scout").exit_code == 0
    assert history(dsh) == [("create", "scout"), ("create", "next"), ("remove", "scout")]


def test_a_damaged_record_disables_its_entry_alone(start):
    dsh = start(ON)
    session, store = dsh.session(), store_of(dsh)
    session.run(create("hurt"), create("whole"), update("hurt", capabilities=[]))
    store.file_of(store.find("hurt")).write_bytes(b"\0" * 100)

    for _ in ("running", "restarted"):
        main = session.run(call("agent_list"))
        assert "subagent_whole" in main.tools and "subagent_hurt" not in main.tools
        assert f"- hurt (not selected): unavailable: {DAMAGED}" in main.results[0].text
        assert f"unavailable: {DAMAGED}" in session.command("/ob status")["text"]
        assert DAMAGED in session.command("/ob select hurt")["text"]
        dsh.restart()
    assert DAMAGED in authored(dsh, "list").stdout and DAMAGED in authored(dsh, "log").stdout
    assert authored(dsh, "remove hurt").exit_code == 0
    assert not session.run(create("hurt")).results[0].is_error

    for file in store.folder.glob("sessions/*"):
        file.write_text("{")
    dsh.restart()
    assert "subagent_whole" not in session.run().tools
    session.command("/ob select whole")
    assert "subagent_whole" in session.run().tools


def test_a_store_that_is_replaced_or_unusable_leaves_the_session_running(start):
    dsh = start(ON)
    session, store = dsh.session(), store_of(dsh)
    session.run(create("scout"))
    shutil.rmtree(store.folder)
    add_record(store, "create.other", request("other"))

    assert "subagent_scout" not in session.run().tools
    assert "other@1" in session.command("/ob status")["text"]

    shutil.rmtree(store.folder)
    store.folder.write_text("")
    main = session.run(create("scout"), call("glob", pattern="*"))

    assert refused(main.results[0]) and str(dsh.home) not in main.results[0].text
    assert not main.results[1].is_error
    assert session.command("/ob status")["kind"] == "success"


def test_verify_leaves_no_trace(folder, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(folder / "dsh-home"))
    monkeypatch.setenv("DEEPSEEK_BASE_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("DSH_TELEMETRY_DISABLED", "1")
    install(ON)

    assert obagent("host verify --profile sdk").exit_code == 0
    assert json.loads(obagent("authored log --format json").stdout) == {"events": []}
    assert not (folder / "dsh-home" / "obagent" / "authored").exists()
