"""A real DSH for tests of the confined shell, run as root or as an ordinary user."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

from support import git, write
from support.dsh import Dsh, call
from support.tools import program

USERS = ["root", "ordinary"]
FULL_ACCESS = {"DSH_PERMISSION_MODE": "danger-full-access"}
# No gate of these tests binds it, so it shows what a command does when nothing is in its way.
FREE = """
session: {enabled: true}
entries:
  free:
    when: Call it as a control.
    persona: You are not confined.
    capabilities: [shell.execute]
    selected: true
"""


class Confined(Dsh):
    def __init__(self, folder, plan, user="root", **options):
        program("bwrap", how="install bubblewrap")
        super().__init__(folder, plan, **options)
        self.prefix = as_user(user)
        write(self.user_home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")

    def command_line(self):
        return [*self.prefix, *super().command_line()]

    def typed(self, line):
        """A line that ends in `&` becomes a background job."""
        job = {"run_in_background": True} if line.endswith("&") else {}
        return call("bash", command=line.removesuffix("&"), description="A command", **job)

    def shell(self, line):
        """A call that runs `line` from a script, so that only the sandbox can refuse it."""
        script = write(self.workspace / "scripts" / f"{uuid4().hex}.sh", line.rstrip("&"))
        return self.typed(f"bash -e {script}" + "&" * line.endswith("&"))

    def run(self, lines, agent=None):
        """Run each of the named lines as a command of its own. Return what the model is told."""
        steps = [self.shell(line) if isinstance(line, str) else line for line in lines.values()]
        session = self.session()
        done = session.child(f"subagent_{agent}", steps) if agent else session.run(steps)
        return dict(zip(lines, (result.text for result in done.results), strict=True))


def as_user(user):
    """Whoever runs the tests is the other kind of user in a namespace."""
    if (user == "root") == (os.geteuid() == 0):
        return []
    number = 0 if user == "root" else 1000
    unshare = program("unshare", how="install util-linux")
    return [unshare, "--user", f"--map-user={number}", f"--map-group={number}"]


def succeeded(text):
    return "[exit code" not in text and not text.startswith("Error")


def project(folder, committed, others=()):
    """Make a repository. `others` are left untracked."""
    git("init", "-q", folder)
    write(folder / ".git/info/exclude", "scripts/\n")
    for key, value in {"user.name": "Test", "user.email": "test@example.com"}.items():
        git("config", key, value, cwd=folder)
    for name, text in committed.items():
        write(folder / name, text)
    git("add", "-A", cwd=folder)
    git("commit", "-qm", "First", cwd=folder)
    for name, text in dict(others).items():
        write(folder / name, text)


def tree(folder):
    """Each path outside `.git` and `scripts`, with its mode and content."""
    paths = (p for p in Path(folder).rglob("*") if not {".git", "scripts"} & {*p.parts})
    return {
        str(p.relative_to(folder)): (p.lstat().st_mode, p.read_bytes() if p.is_file() else None)
        for p in paths
    }


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.append((self.headers["Host"], self.path))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"got {len(body)} bytes".encode())


@contextmanager
def serving(folder, host="127.0.0.1", tls=None):
    """Serve a folder on loopback. The server has `port`, and lists what it was `asked`."""
    with ThreadingHTTPServer((host, 0), partial(Files, directory=folder)) as server:
        server.asked, server.port = [], server.server_address[1]
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
