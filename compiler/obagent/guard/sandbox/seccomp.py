"""The system calls that would lead out of the mounts and the network namespace."""

import errno
import os
import socket
import struct
from functools import cache

from obagent.guard.sandbox.shell import Unavailable

# The kernel's name for each machine, then its numbers for the calls below.
_CALLS = ("socket", "socketpair", "ioctl", "clone", "unshare")
_MACHINES = {
    "x86_64": (0xC000003E, 41, 53, 16, 56, 272),
    "aarch64": (0xC00000B7, 198, 199, 29, 220, 97),
}
_IO_URING_SETUP, _CLONE3, _X32 = 425, 435, 0x40000000
_NEW_USERS, _TIOCSTI, _TIOCLINUX = 0x10000000, 0x5412, 0x541C
_LOAD, _AND, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x45, 0x06

Step = tuple[int, int, int, int]  # What to do, steps to skip if true and if false, and a value.


@cache
def program() -> bytes:
    if (machine := os.uname().machine) not in _MACHINES:
        raise Unavailable(f"the sandbox runs on x86_64 and aarch64, and this machine is {machine}")
    architecture, *numbers = _MACHINES[machine]
    number = dict(zip(_CALLS, numbers, strict=True))
    allow, refuse, unknown = [_return(0)], [_return(errno.EPERM)], [_return(errno.ENOSYS)]
    # In a user namespace of its own, a program could shed the mounts that pin a name.
    no_namespace = [_argument(0), (_IF_ANY_BIT, 0, 1, _NEW_USERS), *refuse, *allow]
    # A socket that is a file, such as Docker's, can be reached through any mount.
    families = (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
    connected = (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)  # A datagram could go to any address.
    calls = {
        number["socket"]: [_argument(0), *_if(families, allow), *refuse],
        number["socketpair"]: [_argument(1), (_AND, 0, 0, 0xF), *_if(connected, allow), *refuse],
        # These type into the terminal that the host was started from.
        number["ioctl"]: [_argument(1), *_if((_TIOCSTI, _TIOCLINUX), refuse), *allow],
        number["clone"]: no_namespace,
        number["unshare"]: no_namespace,
        # Their arguments are out of a filter's sight. Programs fall back on the older calls.
        _CLONE3: unknown,
        _IO_URING_SETUP: unknown,
    }
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), *unknown]
    steps += [(_LOAD, 0, 0, 0), (_IF_ANY_BIT, 0, 1, _X32), *unknown]
    steps += [step for call, check in calls.items() for step in _if((call,), check)]
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, *allow))


def _if(values: tuple[int, ...], then: list[Step]) -> list[Step]:
    return [step for value in values for step in ((_IF_EQUAL, 0, len(then), value), *then)]


def _argument(position: int) -> Step:
    return _LOAD, 0, 0, 16 + 8 * position


def _return(error: int) -> Step:
    return _RETURN, 0, 0, 0x50000 | error if error else 0x7FFF0000
