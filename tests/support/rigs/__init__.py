"""A real host with a scripted model, a home of its own, and no network but loopback.

    with ClaudeCodeRig(folder) as rig:
        rig.install("entries: ...")
        seen = rig.play(main={"key": rig.read("a.key")}, scout={"shell": rig.bash("ls")})
        assert refused(seen["main"]["key"]) and "read" in seen["scout"].offered

A host's rig says how to start it, and how it spells each call. See claude_code.py.
"""

import ctypes
import fcntl
import json
import os
import shlex
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from obagent.guard.audit.log import log_files, log_folder
from obagent.hosts.scripted import ScriptedModel
from obagent.plan.names import MAIN
from obagent.policy.inventory import host_table
from support import git, policy, write
from support.tools import callers_program, missing, path_without_hosts

TIMEOUT = 120
OWN_CHILD = "host-children"
_NEW_NETWORK, _SET_FLAGS, _UP = 0x40000000, 0x8914, 1
# No process of a test sees the administrator's settings of this machine, or can change them.
_PRIVATE_ETC = """
mount -t tmpfs tmpfs "$0/layers" && mkdir "$0/layers/upper" "$0/layers/work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$0/layers/upper,workdir=$0/layers/work" /etc
for host in claude-code opencode; do
  mkdir -p "/etc/$host" "$0/etc/$host" && mount --bind "$0/etc/$host" "/etc/$host"
done
exec "$@"
"""


def refused(result):
    return result.is_error and "obagent: " in result.text


@contextmanager
def offline():
    """Give this thread, and all that it starts, a network with nothing but loopback."""
    libc = ctypes.CDLL(None)
    if sys.platform != "linux" or os.geteuid():
        missing("a network namespace", "run it as root on Linux, or under `unshare -r`")
    with open("/proc/thread-self/ns/net") as outer:
        assert libc.unshare(_NEW_NETWORK) == 0
        try:
            with socket.socket() as probe:
                fcntl.ioctl(probe, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
            yield
        finally:
            assert libc.setns(outer.fileno(), _NEW_NETWORK) == 0


class Seen(dict):
    """The result of each call of one agent, by the name that the test gave it."""

    def __init__(self, rig, names, script):
        self.script, self.started = script, bool(script.requests)
        super().__init__(zip(names, script.results if self.started else (), strict=False))
        aliases = host_table(rig.name).aliases
        tools = script.tools if self.started else ()
        self.offered = {name for tool in tools for name in aliases.get(tool, (tool,))}

    @property
    def system(self):
        return str(self.script.requests[0].body.get("system"))

    @property
    def text(self):
        """All that the model read before its first call."""
        return self.script.requests[0].text


class Rig:
    name = ""  # As under `host.targets`.
    program = None  # Its name on PATH, unless a Python package brings it.
    models = ()  # Two that it serves, as a policy names them. It starts on the first.

    def __init__(self, folder, files=None):
        self.folder = Path(folder).resolve()
        self.user_home, self.project = self.folder / "user-home", self.folder / "project"
        self._stack = ExitStack()
        for name in ("user-home", "project", "layers", "bin", "tmp"):
            (self.folder / name).mkdir(parents=True)
        if self.program:
            (self.folder / "bin" / self.program).symlink_to(callers_program(self.program))
        for name, text in (files or {}).items():
            write(self.project / name, text)
        git("init", "-q", cwd=self.project)

    def __enter__(self):
        self._stack.enter_context(offline())
        self.model = self._stack.enter_context(ScriptedModel())
        return self

    def __exit__(self, *_):
        self._stack.close()

    def environment(self):
        path = os.pathsep.join([str(self.folder / "bin"), path_without_hosts()])
        home, tmp = str(self.user_home), str(self.folder / "tmp")
        return {"PATH": path, "HOME": home, "TMPDIR": tmp, "LANG": "C.UTF-8", "SHELL": "/bin/bash"}

    def isolated(self, argv):
        return ["unshare", "--mount", "sh", "-ec", _PRIVATE_ETC, self.folder, *argv]

    def execute(self, argv, cwd=None, env=None, input=""):
        return subprocess.run(
            self.isolated(argv),
            cwd=cwd or self.project,
            env={**self.environment(), "PWD": str(cwd or self.project), **(env or {})},
            input=input,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )

    def obagent(self, command, **options):
        program = Path(sys.executable).with_name("obagent")
        return self.execute([program, *shlex.split(command)], **options)

    def write_policy(self, body):
        policy(body, self.project / "policy.yml")
        with (self.project / "policy.yml").open("a") as file:
            file.write(f"\nhost: {{targets: [{self.name}]}}\n")

    def install(self, body, flags="--workspace . --yes"):
        self.write_policy(body)
        done = self.obagent(f"host install {flags}")
        assert done.returncode == 0, done.stderr
        return done

    def logged(self):
        """Return the audit log's records, each with its first act's `verb` and `target`."""
        lines = (line for file in log_files(log_folder(self.home)) for line in file.open())
        records = [json.loads(line) for line in lines if line.strip()]
        return [{"verb": None, "target": "", **r, **r.get("acts", [{}])[0]} for r in records]

    def run(self, *steps, cwd=None, env=None, bypass=False, **options):
        """Give the main agent a script. Its `output` is all that the host printed."""
        script = self.model.script(*steps)
        done = self.start(script, cwd or self.project, env or {}, bypass, **options)
        script.output = done.stdout + done.stderr
        return script

    def play(self, main=None, *, options=None, **children):
        """In one turn, make the main agent's calls, and then start each child to make its own."""
        scripts = {id: self.model.script(*calls.values()) for id, calls in children.items()}
        own = {**(main or {}), **{id: self.delegate(id, script) for id, script in scripts.items()}}
        scripts[MAIN] = self.run(*own.values(), **(options or {}))
        assert scripts[MAIN].requests, scripts[MAIN].output
        calls = {**children, MAIN: own}
        return {id: Seen(self, calls[id], script) for id, script in scripts.items()}

    # What a host's rig supplies, besides `home`, the calls `read(path)`, `write(path, text)`,
    # `grep(pattern)`, `glob(pattern)`, `bash(line)`, `fetch(url)`, `search()`, and `settings`.

    def start(self, prompt, cwd, env, bypass):
        """Run one turn with nobody to ask, the host's own rules allowing every tool."""
        raise NotImplementedError

    def delegate(self, id, script):
        """Return the call that starts an entry's child, or `OWN_CHILD`, and waits for it."""
        raise NotImplementedError
