"""Writes that leave either the old file or the new one, whatever interrupts them."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import takewhile
from pathlib import Path

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.source.reader import display_name

# Puts a fetched role or baseline under .obagent/. It counts only if its block succeeds.
Vendoring = Callable[[], AbstractContextManager[None]]
# The .gitattributes of what is vendored: git must keep every byte, whatever the repository says.
VERBATIM = b"* -text -filter -ident -working-tree-encoding\n"


def holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def write_atomically(path: Path, data: bytes) -> bool:
    """Replace the file, keeping its permissions and any symlink to it. Say whether it changed."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        if holds(target, data):
            return False
        if target.exists() and not target.is_file():
            raise OSError(0, "it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise BrokenEnvironment(
            Diagnostic(
                code="unwritable-file",
                message=f"`{display_name(path)}` can't be written: {str(error.strerror).lower()}",
                help="the file is as it was; check the path, its permissions and the free space",
            )
        ) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
    return True


def write_undoably(path: Path, data: bytes, undo: ExitStack) -> bool:
    """Write atomically, and leave on `undo` the way back. Say whether the file changed."""
    if path.is_file():
        undo.callback(write_atomically, path, path.read_bytes())
    elif not os.path.lexists(path):
        undo_making(path, undo)
    return write_atomically(path, data)


def undo_making(file: Path, undo: ExitStack) -> None:
    """Call this before making a new file: `undo` removes it, and the folders made for it."""
    undo.callback(remove_if_empty, *takewhile(lambda folder: not folder.exists(), file.parents))
    undo.callback(file.unlink, missing_ok=True)


def remove_if_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
