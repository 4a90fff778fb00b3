"""What Claude Code starts for each call. It only carries the question to the resident judge.

Starting Python is most of its time, so it imports nothing that is not built in.
"""

import _socket
import marshal
import os
import sys

ANSWERED = 42  # No crash and no empty file exits with this, so the caller can refuse all else.
WAIT_SECONDS = 10
MANAGED = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def main(runtime: str, role: str, *line: str) -> None:
    """The `hook` and the `plugin` read and print JSON. The `prefix` becomes the command."""
    payload = os.fsencode(" ".join(line)) if role == "prefix" else sys.stdin.buffer.read()
    refusal, answer = marshal.loads(_ask(runtime, (role, dict(os.environ), os.getcwd(), payload)))
    if refusal:
        sys.exit(f"obagent: {refusal}")
    if role == "prefix":
        _become(answer)
    sys.stdout.buffer.write(answer)
    sys.stdout.buffer.flush()
    os._exit(ANSWERED)


def user_home() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def home_for(runtime: str) -> str:
    """An administrator's install serves every user's home."""
    home = os.path.dirname(os.path.dirname(runtime))
    return user_home() if home == MANAGED else home


def host_process() -> int:
    number = os.environ.get("CLAUDE_PID", "")
    return int(number) if number.isdecimal() else 0


def address(runtime: str) -> str:
    """One judge for each install and each Claude Code, also where containers share a home."""
    mounts = os.stat("/proc/self/ns/mnt").st_ino if os.path.exists("/proc/self/ns") else 0
    name = f"{os.stat(runtime).st_ino}-{mounts}-{host_process()}"
    return os.path.join(home_for(runtime), "obagent", "run", name)


def send(connection: _socket.socket, data: bytes) -> None:
    connection.sendall(len(data).to_bytes(8) + data)


def receive(connection: _socket.socket) -> bytes:
    return _exactly(connection, int.from_bytes(_exactly(connection, 8)))


def _exactly(connection: _socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (piece := connection.recv(min(size - len(data), 1 << 20))):
            raise EOFError("it has ended")
        data += piece
    return bytes(data)


def _ask(runtime: str, question: tuple[str, dict[str, str], str, bytes]) -> bytes:
    path = address(runtime)
    try:
        connection = _connect(runtime, path)
    except OSError:  # The home is read-only, or Claude Code's own sandbox forbids sockets.
        from obagent.guard.claude_code.judge import Judge

        return Judge(runtime, resident=False).answer(marshal.dumps(question))
    try:
        send(connection, marshal.dumps(question))
        return receive(connection)
    except (OSError, EOFError) as error:
        if os.path.lexists(path):
            os.unlink(path)  # That judge then ends, and the next call starts another.
        return marshal.dumps((f"the judge gave no answer: {error}.", None))
    finally:
        connection.close()


def _connect(runtime: str, path: str) -> _socket.socket:
    (folder, name), here = os.path.split(path), os.getcwd()
    os.makedirs(folder, 0o700, exist_ok=True)
    os.chdir(folder)  # A socket's path can have only about 100 bytes.
    try:
        return _connected(name) or _start(runtime, name)
    finally:
        os.chdir(here)


def _connected(name: str) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(WAIT_SECONDS)
    return None if connection.connect_ex(name) else connection


def _start(runtime: str, name: str) -> _socket.socket:
    """The judge is handed a socket that listens already, so nobody has to poll for it."""
    import fcntl

    with open("lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection := _connected(name):
            return connection
        if os.path.lexists(name):
            os.unlink(name)
        listener = _socket.socket(_socket.AF_UNIX)
        listener.bind(name)
        listener.listen(128)
        python = sys.orig_argv[: -len(sys.argv)]
        argv = [*python, f"{runtime}/start.py", "obagent.guard.claude_code.resident"]
        streams = [
            (os.POSIX_SPAWN_DUP2, listener.fileno(), 0),
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ]
        os.posix_spawn(sys.executable, argv, os.environ, file_actions=streams, setsid=True)
        connection = _connected(name)
        listener.close()
    if connection is None:
        raise ConnectionError
    return connection


def _become(argv: list[str]) -> None:
    import _signal  # type: ignore[import-not-found]

    for ignored in (_signal.SIGPIPE, _signal.SIGXFSZ):  # By Python, and so by all that it starts.
        _signal.signal(ignored, _signal.SIG_DFL)
    os.execvp(argv[0], argv)
