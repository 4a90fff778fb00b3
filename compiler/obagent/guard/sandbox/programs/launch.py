"""Runs one command in the sandbox that the judge lays out for it: SOCKET TICKET COMMAND...

The connection lasts as long as the command. Whichever end outlives the other kills the command,
so it never runs without its placeholders.
"""

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` would double the start.
import _socket
import _thread
import marshal
import os
import sys
from _collections_abc import Mapping

FAILED = 126


def main() -> None:
    address, ticket, *command = sys.argv[1:]
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    judge = _socket.socket(_socket.AF_UNIX)
    try:
        judge.connect(address)
        judge.sendall(ticket.encode())
        message, files = _receive(judge)
        order = marshal.loads(message)
        if "refusal" in order:
            _fail(order["refusal"])
        environment = {**os.environ, **order["environment"]}
        if "seccomp" in order:
            from . import kernel

            for namespace in files[1:]:  # The first keeps the sweeper waiting for us.
                kernel.join(namespace)
            if order["links"]:
                kernel.pin_links(order["links"], order["scratch"])
            child, first = _bubblewrap(judge, order["argv"], order["seccomp"], command, environment)
        else:
            child, first = _spawn([*order["argv"], *command], environment), None
    except (OSError, EOFError) as error:
        _fail(f"the sandbox could not start: {error}")
    os._exit(_attend(judge, child, first))


def _receive(judge: _socket.socket) -> tuple[bytes, list[int]]:
    head, attached, *_ = judge.recvmsg(4, _socket.CMSG_SPACE(12))
    files = [file for *_, data in attached for file in memoryview(data).cast("i")]
    for file in files:
        os.set_inheritable(file, False)
    return judge.recv(int.from_bytes(head), _socket.MSG_WAITALL), files


def _bubblewrap(
    judge: _socket.socket,
    argv: list[str],
    seccomp: bytes,
    command: list[str],
    environment: Mapping[str, str],
) -> tuple[int, int | None]:
    """Return bubblewrap's process, and a handle on the first one in the sandbox."""
    from . import kernel

    (rules, rules_in), (info_out, info), (gate, gate_in) = os.pipe(), os.pipe(), os.pipe()
    os.write(rules_in, seccomp)
    os.close(rules_in)
    # With both ends of its gate, it waits for our word even if we are killed.
    passed = {"--seccomp": rules, "--info-fd": info, "--block-fd": gate, "--sync-fd": gate_in}
    for option, file in passed.items():
        os.set_inheritable(file, True)
        argv += [option, str(file)]
    child = _spawn([*argv, "--chdir", os.getcwd(), "--", *command], environment)
    os.close(info)
    said = b""
    while b"}" not in said and (more := os.read(info_out, 4096)):
        said += more
    try:
        first = kernel.watch(int(said.partition(b'"child-pid":')[2].split()[0].rstrip(b",")))
    except (IndexError, ProcessLookupError):
        return child, None  # It has failed, and said why.
    handle = first.to_bytes(4, sys.byteorder)
    judge.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, handle)])
    os.write(gate_in, b"!")
    return child, first


def _spawn(argv: list[str], environment: Mapping[str, str]) -> int:
    ignored_by_python = (_signal.SIGPIPE, _signal.SIGXFSZ)
    return os.posix_spawn(argv[0], argv, environment, setsigdef=ignored_by_python)


def _attend(judge: _socket.socket, child: int, first: int | None) -> int:
    """Wait for the command, and then for the judge to clear up. Return the command's status."""
    status = None
    connected = _thread.allocate_lock()

    def follow_the_judge() -> None:
        try:  # noqa: SIM105 (contextlib is slow to import)
            judge.recv(1)
        except OSError:
            pass  # It was killed before it had read all.
        if first is not None:
            from . import kernel

            kernel.end(first)
        elif status is None:
            os.kill(child, _signal.SIGKILL)
        connected.release()

    connected.acquire()
    _thread.start_new_thread(follow_the_judge, ())
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:  # noqa: SIM105
        judge.shutdown(_socket.SHUT_WR)
    except OSError:
        pass  # It is gone.
    connected.acquire()
    return status if status >= 0 else 128 - status


def _fail(why: str) -> None:
    print(f"obagent: {why}", file=sys.stderr)
    sys.exit(FAILED)
