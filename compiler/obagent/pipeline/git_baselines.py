"""Baselines from other repositories, vendored at a commit under .obagent/baselines/."""

import os
import posixpath
import re
import shutil
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from obagent.diagnostics import BrokenEnvironment, Position, Refusal, refusal
from obagent.pipeline.files import Place
from obagent.pipeline.options import Options
from obagent.source.git import GitRevision, git
from obagent.source.lock import locked
from obagent.source.node import Node
from obagent.source.reader import WORK_TREE, Item, Reader, display_name, read_bytes, refuse_links
from obagent.source.write import VERBATIM, Vendoring, write_atomically, write_undoably

VENDORED = ".obagent/baselines"
_PIN = "pin.json"
# A baseline may name files whose names start with a dot, so only drafts and litter are ignored.
GIT_FILES = {".gitattributes": VERBATIM, ".gitignore": b"!*\n.*.tmp\n.DS_Store\n"}


class Origin(msgspec.Struct, frozen=True):
    """An item of `extends`."""

    git: str
    ref: str
    file: str

    @property
    def repository(self) -> str:
        return re.split("[/:]", self.git.rstrip("/"))[-1].removesuffix(".git")

    @property
    def names(self) -> set[str]:
        """The words by which `obagent update` knows it."""
        return {self.repository, self.git, self.file}

    @property
    def folder(self) -> str:
        key = sha256(f"{self.git}\n{self.ref}\n{self.file}".encode()).hexdigest()[:8]
        return f"{re.sub('[^a-z0-9]+', '-', self.repository.lower())[:40].strip('-')}-{key}"


class _Pin(Origin, frozen=True):
    commit: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]
    files: dict[str, str]  # The SHA-256 of each vendored file.
    format: Literal["obagent.baseline/1"]


class GitBaseline(msgspec.Struct, frozen=True):
    place: Place  # Its reader sees the files, whether or not they are on disk yet.
    origin: Origin
    commit: str
    vendoring: Vendoring | None = None


def origin_of(item: Node, named_in: str) -> Origin:
    """Read an item of `extends` of the layer with that name, following a relative path from it."""
    origin = msgspec.convert(item.data, Origin)
    if re.match(r"https?://[^/]*@", origin.git):
        message, at = "this URL holds credentials, which the plan would show", item.fields["git"].at
        raise refusal("invalid-value", message, at, "use a git credential helper")
    if ":" in origin.git or origin.git.startswith("/"):
        return origin
    repository, _, file = named_in.rpartition("#")
    server = "".join(re.findall(r"^[^/]*://[^/]*|^[^/]*:", repository))
    path = posixpath.join(repository.removeprefix(server), posixpath.dirname(file), origin.git)
    return Origin(server + posixpath.normpath(path), origin.ref, origin.file)


def git_baseline(origin: Origin, item: Node, top: Place, options: Options) -> GitBaseline:
    folder = top.follow(item.with_scalar(f"{VENDORED}/{origin.folder}")).file
    moving = options.update is not None and (not options.update or origin.names & options.update)
    if not moving and (pin := _read_pin(folder, origin, options.reader)):
        reader, root, commit, vendoring = options.reader, folder / pin.commit[:12], pin.commit, None
        _verify(pin, root, reader)
    elif options.fetch:
        try:
            fetched = _Fetched(origin, top.file.parent, folder, options.reader)
        except BrokenEnvironment as error:
            raise BrokenEnvironment(replace(error.diagnostics[0], at=item.at)) from None
        reader, root, commit, vendoring = fetched, fetched.root, fetched.commit, fetched.vendor
    else:
        message = f"`{origin.file}` of `{origin.git}` at `{origin.ref}` is not vendored yet"
        help = f"run `obagent compile` with the network, and commit {VENDORED}/"
        raise refusal("not-vendored", message, item.at, help)
    place = Place(reader, root / _PIN, root).follow(item.fields["file"])
    return GitBaseline(place, origin, commit, vendoring)


def _read_pin(folder: Path, origin: Origin, reader: Reader) -> _Pin | None:
    try:
        pin = msgspec.json.decode(reader.read(folder / _PIN, 10_000_000), type=_Pin)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise _damaged(folder / _PIN, origin, f"can't be read as a pin ({error})") from None
    if pin.folder != origin.folder:
        raise _damaged(folder / _PIN, origin, "pins another baseline")
    return pin


def _verify(pin: _Pin, root: Path, reader: Reader) -> None:
    try:
        found = _files_below(root, root, reader)
    except OSError:
        found = {}
    for name in sorted(pin.files.keys() | {n for n in found if not Path(n).name.startswith(".")}):
        if name not in found or sha256(found[name]).hexdigest() != pin.files.get(name):
            raise _damaged(root / name, pin, f"is not as commit {pin.commit[:12]} has it")


def _files_below(path: Path, root: Path, reader: Reader) -> dict[str, bytes]:
    try:
        items = reader.list(path)
    except NotADirectoryError:
        return {path.relative_to(root).as_posix(): read_bytes(path, reader)}
    files: dict[str, bytes] = {}
    for item in items:
        if item.kind == "symlink" or item.name.lower() in ("..", ".git") or "\\" in item.name:
            raise _not_plain(path / item.name)
        files |= _files_below(path / item.name, root, reader)
    return files


class _Fetched:
    """A `Reader` that shows a fetched commit where it will be vendored, and notes what is used."""

    def __init__(self, origin: Origin, start: Path, folder: Path, elsewhere: Reader) -> None:
        clone = Path(mkdtemp(prefix="obagent-"))
        weakref.finalize(self, shutil.rmtree, clone, ignore_errors=True)
        self.commit = _fetch(origin, start, clone)
        self.origin, self.start, self.folder, self.elsewhere = origin, start, folder, elsewhere
        self.root = folder / self.commit[:12]
        self.revision = GitRevision(clone, self.commit, self.root)
        self.files: dict[str, bytes] = {}

    def _reader(self, path: Path) -> Reader:
        return self.revision if path.is_relative_to(self.root) else self.elsewhere

    def read(self, path: Path, most: int) -> bytes:
        return self._reader(path).read(path, most)

    def list(self, folder: Path) -> list[Item]:
        return self._reader(folder).list(folder)

    def resolve(self, path: Path) -> Path:
        resolved = self._reader(path).resolve(path)
        if path.is_relative_to(self.root) and resolved != Path(os.path.normpath(path)):
            raise _not_plain(path)
        if resolved.is_relative_to(self.root) and self.revision.exists(resolved):
            self.files |= _files_below(resolved, self.root, self.revision)
        return resolved

    @contextmanager
    def vendor(self) -> Iterator[None]:
        """The pin is written last, so an interruption leaves the old commit in force."""
        origin = self.origin
        digests = {name: sha256(data).hexdigest() for name, data in self.files.items()}
        pin = _Pin(origin.git, origin.ref, origin.file, self.commit, digests, "obagent.baseline/1")
        text = msgspec.json.format(msgspec.json.encode(pin, order="sorted"), indent=2)
        wanted = {self.folder / _PIN, *(self.root / name for name in self.files)}
        with locked(self.start), ExitStack() as undo:
            for name, data in GIT_FILES.items():
                refuse_links(self.folder.parent / name, WORK_TREE)
                write_undoably(self.folder.parent / name, data, undo)
            for path in [self.folder / _PIN, self.root, *self.root.rglob("*")]:
                if path.is_symlink() or (path.is_file() and path not in wanted):
                    path.unlink()
            for name, data in self.files.items():
                write_undoably(self.root / name, data, undo)
            yield
            write_atomically(self.folder / _PIN, text + b"\n")
            undo.pop_all()
            for old in self.folder.iterdir():
                if old.is_dir() and old != self.root:
                    shutil.rmtree(old)


def _fetch(origin: Origin, start: Path, clone: Path) -> str:
    """Make `clone` a repository that holds the origin's commit, and return its id."""
    url = origin.git if ":" in origin.git else os.path.normpath(start / origin.git)
    env = {"GIT_ALLOW_PROTOCOL": "https:ssh:file"}

    def run(*arguments: str) -> str:
        failure = f"can't fetch `{origin.ref}` of `{origin.git}`"
        help = "check the URL (https, ssh or a path), the ref, and that `git ls-remote` reaches it"
        return git(clone, *arguments, failure=failure, help=help, env=env)

    # A repository takes objects of its own kind only, which shows in the length of any id.
    id = (run("ls-remote", "--", url, "HEAD", origin.ref) or origin.ref).split()[0]
    env["GIT_DEFAULT_HASH"] = "sha256" if len(id) == 64 else "sha1"
    run("init", "--quiet", "--template=")  # Not bare, which git may be told to distrust.
    run("fetch", "--quiet", "--depth=1", "--no-tags", "--", url, origin.ref)
    return run("rev-parse", "FETCH_HEAD^{commit}").strip()


def _not_plain(path: Path) -> Refusal:
    message = f"`{display_name(path)}` is a symlink or has an unsafe name, so it can't be vendored"
    return refusal("outside-project", message, None, "the baseline must name plain files")


def _damaged(path: Path, origin: Origin, problem: str) -> Refusal:
    help = f"restore it from git, or fetch it again with `obagent update {origin.repository}`"
    return refusal("digest-mismatch", f"this file {problem}", Position(display_name(path)), help)
