"""Clears away placeholders. As a program, it does so once the judge and its commands are gone.

A placeholder stands at a path that a rule names and that does not exist, so that a mount has
somewhere to go. It is empty, and its mode marks it from the moment that it is made. Every command
that relies on it holds a shared lock, whichever host started it, and the last one removes it.
Git passes an empty folder by, but a file needs lines in `info/exclude`, which come and go with it.
"""

import fcntl
import os
import shutil
import signal
import stat
import sys
import time
from contextlib import suppress

MARK = stat.S_ISVTX


def is_marked(found: os.stat_result) -> bool:
    others_write = stat.S_IWGRP | stat.S_IWOTH  # As they may in a shared folder that is sticky.
    return found.st_mode & (MARK | others_write) == MARK and found.st_uid == os.getuid()


def opened(path: str) -> int:
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def remove(path: str, ours: bool = False) -> None:
    """Keep one that has been filled. `ours` is for disks that keep no modes."""
    try:
        file = opened(path)
    except OSError:
        return
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        found = os.fstat(file)
        if not (ours or is_marked(found)):
            return
        if stat.S_ISDIR(found.st_mode):
            names = os.listdir(file)
            if not names:
                os.rmdir(path)
            elif not any(is_marked(os.lstat(name, dir_fd=file)) for name in names):
                os.fchmod(file, found.st_mode & ~MARK)
        elif found.st_size or (found.st_mtime and found.st_mode & stat.S_IWUSR):
            os.fchmod(file, found.st_mode & ~MARK)
        else:
            os.unlink(path)
    except OSError:
        pass  # It is in use, or was filled just now.
    finally:
        os.close(file)


def set_lines(exclude: str, lines: bytes, wanted: bool) -> None:
    """The file is changed in place, since running commands have mounts on it."""
    flags = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK | (os.O_CREAT if wanted else 0)
    with suppress(OSError), open(os.open(exclude, flags, 0o666), "r+b", buffering=0) as file:
        _wait_for_lock(file.fileno())
        file.seek(0)
        text = file.read()
        if wanted and lines not in text:
            file.write(lines)
        elif not wanted and lines in text:
            rest = text.replace(lines, b"")
            os.pwrite(file.fileno(), rest.ljust(len(text), b"\n"), 0)  # Harmless if we die here.
            file.truncate(len(rest))


def _wait_for_lock(file: int) -> None:
    """Not for ever: a command can take it too."""
    for _ in range(100):
        with suppress(BlockingIOError):
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.005)
    raise TimeoutError


def clear(path: str, exclude: str, lines: bytes, ours: bool = False) -> None:
    remove(path, ours)
    if exclude:
        with suppress(OSError):
            if is_marked(os.lstat(path)):
                return  # Another command still holds it.
        set_lines(exclude, lines, False)


def main() -> None:
    """The input has `clear`'s arguments for each placeholder. The argument is our folder."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    if os.fork():  # So that whoever kills the host's tree of processes misses this one.
        return
    fields = iter(sys.stdin.buffer.read().split(b"\0"))
    for path, exclude, lines in sorted(zip(fields, fields, fields, strict=False), reverse=True):
        clear(os.fsdecode(path), os.fsdecode(exclude), lines)
    delete(sys.argv[1])


def delete(top: str) -> None:
    for folder, names, _ in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)  # Some tools leave their caches read-only.
    shutil.rmtree(top, ignore_errors=True)
