"""One process at a time changes a policy, or what is vendored beside it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.source.reader import display_name
from obagent.source.write import remove_if_empty

PATIENCE_SECONDS = 120
_held: ContextVar[frozenset[Path]] = ContextVar("held", default=frozenset())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for the folder's lock. Whoever holds it may take it again."""
    folder = Path(os.path.realpath(folder))
    deadline = time.monotonic() + PATIENCE_SECONDS
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    with ExitStack() as stack:
        while folder not in _held.get() and not _take(folder, stack):
            if time.monotonic() > deadline:
                message = f"another process keeps `{display_name(folder)}` locked"
                help = "nothing was changed; wait until it ends, then try again"
                raise BrokenEnvironment(Diagnostic(code="cannot-edit", message=message, help=help))
            time.sleep(0.02)
        stack.callback(remove_if_empty, *made)
        stack.callback(_held.reset, _held.set(_held.get() | {folder}))
        yield


if sys.platform == "win32":
    from hashlib import sha256
    from tempfile import gettempdir

    from filelock import FileLock, Timeout

    def _take(folder: Path, stack: ExitStack) -> bool:
        name = f"obagent-{sha256(os.fsencode(folder)).hexdigest()[:16]}.lock"
        try:
            stack.enter_context(FileLock(Path(gettempdir(), name), blocking=False))
        except Timeout:
            return False
        folder.mkdir(parents=True, exist_ok=True)
        return True

else:
    import fcntl

    def _take(folder: Path, stack: ExitStack) -> bool:
        """The lock is on the folder itself, so it leaves no file and ends with its process."""
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as attempt, suppress(BlockingIOError, FileNotFoundError):
            handle = os.open(folder, os.O_RDONLY)
            attempt.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Its last holder may have made it, written nothing, and removed it.
            if os.path.samestat(os.fstat(handle), folder.stat()):
                stack.enter_context(attempt.pop_all())
                return True
        return False
