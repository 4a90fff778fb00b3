"""Runs git, and reads files from a commit without touching any work tree."""

import errno
import os
import subprocess
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from obagent.diagnostics import BrokenEnvironment, Diagnostic
from obagent.source.reader import Item, Kind

TIMEOUT_SECONDS = 120
_MAX_LINKS = 40
_MOST_SAID = 2_000  # Characters.
_MOST_LINK_BYTES = 4_096
_KINDS: dict[str, Kind] = {
    "100644": "file",
    "100755": "executable",
    "120000": "symlink",
    "040000": "folder",
    "160000": "folder",  # A submodule.
}


def _command(folder: Path, *arguments: str) -> list[str]:
    # Committed files can look like a repository, whose settings would then start programs.
    return ["git", "-c", "safe.bareRepository=explicit", "-C", str(folder), *arguments]


def _environment() -> dict[str, str]:
    # A git hook sets these for its own repository, and they would win over the folder.
    local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    kept = {name: value for name, value in os.environ.items() if name not in local}
    return kept | {"GIT_TERMINAL_PROMPT": "0"}


def git(folder: Path, *arguments: str, failure: str, help: str, env: Mapping[str, str] = {}) -> str:
    """Return git's output. If it fails, raise `BrokenEnvironment` with `failure` and its reason."""
    try:
        done = subprocess.run(
            _command(folder, *arguments),
            env={**_environment(), **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
        )
        if done.returncode == 0:
            return os.fsdecode(done.stdout)
        reason = _reason(os.fsdecode(done.stderr))
    except FileNotFoundError:
        reason, help = "git is not installed", "install git"
    except subprocess.TimeoutExpired:
        reason = f"git took more than {TIMEOUT_SECONDS} s"
    message = f"{failure}: {reason}" if reason else failure
    raise BrokenEnvironment(Diagnostic(code="git-failed", message=message, help=help))


def _reason(said: str) -> str:
    """Any line may hold the cause, as ssh and the server speak before git does."""
    lines = (" ".join(line.split()).removeprefix("fatal: ") for line in said.splitlines())
    text = " ".join(dict.fromkeys(filter(None, lines)))
    return text if len(text) <= _MOST_SAID else f"…{text[-_MOST_SAID:]}"


class _Object(Struct, frozen=True):
    kind: Kind
    repository: Path
    id: str


class GitRevision:
    """A `Reader` of one commit, as if it were checked out at `root`."""

    def __init__(self, repository: Path, commit: str, root: Path) -> None:
        self.commit = commit
        self.root = root
        self._top = _Object("folder", repository, commit)
        self._folders: dict[Path, dict[str, _Object]] = {}
        self._batches: dict[Path, subprocess.Popen[bytes]] = {}

    @classmethod
    def of(cls, file: Path, revision: str) -> "GitRevision":
        """Read `revision` of the repository that `file` is in."""
        folder = next(parent for parent in file.absolute().parents if parent.is_dir())
        failure, help = f"`{file}` is not in a git repository", "name two files to compare"
        top = git(folder, "rev-parse", "--show-toplevel", failure=failure, help=help)
        root = Path(top.removesuffix("\n")).resolve()
        commit = git(
            root,
            *("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"),
            failure=f"this repository has no revision `{revision}`",
            help="check its name; a shallow clone needs it fetched first",
        )
        return cls(root, commit.strip(), root)

    def exists(self, path: Path) -> bool:
        return self._find(self.resolve(path)) is not None

    def read(self, path: Path, most: int) -> bytes:
        found = self._get(path)
        if found.kind == "folder":
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        return self._blob(found, most)

    def resolve(self, path: Path) -> Path:
        pending, links = [*reversed(path.absolute().parts)], 0
        current = Path(pending.pop())
        while pending:
            step = pending.pop()
            current = current.parent if step == ".." else current / step
            if not current.is_relative_to(self.root):
                current = Path(os.path.realpath(current))
            elif (found := self._find(current)) and found.kind == "symlink" and links < _MAX_LINKS:
                links += 1
                pending += reversed(Path(os.fsdecode(self._blob(found, _MOST_LINK_BYTES))).parts)
                current = current.parent
        return current

    def list(self, folder: Path) -> list[Item]:
        if self._get(folder).kind != "folder":
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        return [Item(name, found.kind) for name, found in self._names(self.resolve(folder)).items()]

    def _get(self, path: Path) -> _Object:
        found = self._find(self.resolve(path))
        if found is None or found.kind == "symlink":
            raise FileNotFoundError(errno.ENOENT, f"no such file in commit {self.commit[:12]}")
        return found

    def _find(self, path: Path) -> _Object | None:
        if path == self.root:
            return self._top
        return self._names(path.parent).get(path.name) if path.is_relative_to(self.root) else None

    def _names(self, folder: Path) -> dict[str, _Object]:
        if folder not in self._folders:
            tree = self._find(folder)
            self._folders[folder] = _listing(tree, folder) if tree and tree.kind == "folder" else {}
        return self._folders[folder]

    def _blob(self, blob: _Object, most: int) -> bytes:
        batch = self._batches.pop(blob.repository, None)
        if batch is None:
            command, pipe = _command(blob.repository, "cat-file", "--batch"), subprocess.PIPE
            batch = subprocess.Popen(
                command, env=_environment(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
            weakref.finalize(self, _end, batch)
        assert batch.stdin and batch.stdout
        with suppress(BrokenPipeError):
            os.write(batch.stdin.fileno(), f"{blob.id}\n".encode())
        _, is_blob, size = batch.stdout.readline().partition(b" blob ")
        if not is_blob:
            raise OSError(errno.EIO, "git does not have its content, and can't fetch it")
        if int(size) > most:
            return bytes(most + 1)  # The rest is unread, so this process is of no more use.
        self._batches[blob.repository] = batch
        return batch.stdout.read(int(size) + 1)[:-1]


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.communicate()


def _listing(tree: _Object, folder: Path) -> dict[str, _Object]:
    """Ask for no sizes: for those, a partial clone would fetch every file."""
    rows = git(
        tree.repository,
        *("ls-tree", "-z", "--full-tree", tree.id),
        failure=f"git can't list `{folder.name}`",
        help="if it is a submodule, check it out and fetch the commit that is compared",
    )
    names = {}
    for row in rows.split("\0")[:-1]:
        facts, _, name = row.partition("\t")
        mode, _, id = facts.split()
        repository = folder / name if mode == "160000" else tree.repository
        names[name] = _Object(_KINDS.get(mode, "other"), repository, id)
    return names
