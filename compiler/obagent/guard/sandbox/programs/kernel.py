"""Calls into Linux that Python 3.11 lacks, or has only in some builds."""

import ctypes
import os

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE = 0x1000, 0x4000
_libc = ctypes.CDLL(None, use_errno=True)


def watch(pid: int) -> int:
    """Return a file that stands for this very process, and is readable once it has ended."""
    return _checked(_libc.syscall(434, pid, 0))  # pidfd_open


def end(process: int) -> None:
    """Kill a sandbox's first process. It ends only after all the others have."""
    import select

    _libc.syscall(424, process, 9, None, 0)  # pidfd_send_signal
    poll = select.poll()
    poll.register(process, select.POLLIN)
    poll.poll()


def join(namespace: int) -> None:
    _checked(_libc.setns(namespace, 0))


def pin_links(links: list[str], scratch: str) -> None:
    """Keep links from being removed or replaced. bubblewrap would follow them instead.

    Linux refuses that for a name with a mount on it, even where that mount is out of sight.
    """
    user, group = os.getuid(), os.getgid()
    _checked(_libc.unshare(_NEW_USERS | _NEW_MOUNTS))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.encode())
    _mount("/", scratch, None, _BIND | _RECURSIVE)
    for link in links:
        itself = os.open(scratch + link, os.O_PATH | os.O_NOFOLLOW)
        _mount("/dev/null", f"/proc/self/fd/{itself}", None, _BIND)
        os.close(itself)
    _mount("tmpfs", scratch, b"tmpfs", 0)


def _mount(source: str, target: str, kind: bytes | None, flags: int) -> None:
    _checked(_libc.mount(os.fsencode(source), os.fsencode(target), kind, flags, None))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
