"""The real program, in the surroundings that people run it in."""

import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from obagent.cli import COMMANDS
from support import compiled, obagent, policy, write
from support.hub import path_hub, role

PROGRAM = str(Path(sys.executable).with_name("obagent"))


def run(*arguments, env=(), **options):
    return subprocess.run(
        [PROGRAM, *arguments], env=os.environ | dict(env), capture_output=True, **options
    )


def on_a_terminal(*arguments, **env):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=os.environ | env
    ):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output


@pytest.mark.parametrize(("command", "body"), [("compile", "gate: {}"), ("show", "")])
def test_colour_on_a_terminal_only(command, body):
    policy(body)
    assert b"\x1b[" in on_a_terminal(command, NO_COLOR="")
    assert b"\x1b[" not in on_a_terminal(command, NO_COLOR="1")
    done = run(command)
    assert b"\x1b[" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        {"PYTHONIOENCODING": "cp1252"},
    ],
)
def test_any_locale(env):
    write("提示.md", "你好")
    hub = path_hub(role(files={"说明.md": "x"}))
    compiled(hub + "entries: {general: {persona: {file: 提示.md}}, scribe: {role: team/scribe}}")
    assert run("compile", "--check", env=env).returncode == 0
    for arguments in (["show"], ["show", "--agent", "general"]):
        done = run(*arguments, env=env)
        assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_show_prints_the_same_bytes_each_time(form):
    compiled("entries: {helper: {when: W., persona: P., permission: full, only: {write: [docs/]}}}")
    seeds = ({"PYTHONHASHSEED": seed} for seed in "123")
    assert len({run("show", "--format", form, env=env, check=True).stdout for env in seeds}) == 1


def test_a_closed_pipe_is_no_crash():
    policy()
    with subprocess.Popen(
        [PROGRAM, "show"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_full_disk_leaves_the_old_plan():
    compiled()
    before = Path("policy.plan.json").read_bytes()
    policy("session: {locked: true}")
    done = run(
        "compile", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    )
    assert done.returncode == 2
    assert b"error[unwritable-file]" in done.stderr
    assert sorted(os.listdir()) == ["policy.plan.json", "policy.yml"]
    assert Path("policy.plan.json").read_bytes() == before


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_an_interrupted_write_leaves_the_old_plan(sign):
    compiled()
    before = Path("policy.plan.json").read_bytes()
    policy("session: {locked: true}")
    interrupt = f"os.fsync = lambda _: os.kill(os.getpid(), {sign.value})"
    script = f"import os; from obagent.__main__ import run; {interrupt}; run()"
    done = subprocess.run([sys.executable, "-c", script, "compile"], capture_output=True)
    assert done.returncode != 0
    assert b"Traceback" not in done.stderr
    assert Path("policy.plan.json").read_bytes() == before


def test_the_quick_exit_still_cleans_up_and_flushes():
    policy()
    clean_up = "os.fsync = lambda _: atexit.register(sys.stdout.write, 'cleaned')"
    script = f"import atexit, os, sys; from obagent.__main__ import run; {clean_up}; run()"
    done = subprocess.run([sys.executable, "-Ec", script, "compile"], capture_output=True)
    assert done.returncode == 0
    assert done.stdout.endswith(b"gates\ncleaned")


def test_completion_in_bash():
    script = 'eval "$(obagent completion bash)"; COMP_WORDS=(obagent mi); COMP_CWORD=1; _obagent_completion obagent; echo $COMPREPLY'
    env = os.environ | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}
    assert (
        subprocess.run(["bash", "-c", script], env=env, capture_output=True).stdout == b"migrate\n"
    )


def test_help_lists_every_command_and_a_typo_gets_a_hint():
    assert all(f"\n  {name} " in obagent("--help").stdout for name in COMMANDS)
    assert "compile" in obagent("complie").stderr
