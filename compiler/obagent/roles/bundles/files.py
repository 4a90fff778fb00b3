"""Which files a role may hold: text and images, with no code and no credentials."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from obagent.diagnostics import Position, Refusal, refusal
from obagent.roles.bundles.canonical import WHITESPACE
from obagent.source.reader import Reader, read_bytes
from obagent.source.text import decode

Files = dict[str, bytes]  # By path from the role's folder, with `/`.

MANIFEST = "role.yaml"
LOCK = "bundle.lock.json"

MAX_FILES = 256
MAX_ENTRIES = 512  # Files and folders.
MAX_DEPTH = 15  # With the role's own folder, 16.
MAX_FILE_BYTES = 1 << 20
MAX_LOCK_BYTES = 2 << 20
MAX_BUNDLE_BYTES = 8 << 20

_TEXT = (".json", ".md", ".svg", ".txt", ".yaml", ".yml")
_IMAGES = (".jpeg", ".jpg", ".png", ".webp")
_CODE_FOLDERS = {"__pycache__", "bin", "dist", "node_modules", "scripts", "vendor"}
_PACKAGE_FILES = {"package-lock.json", "pnpm-lock.yaml", "yarn.lock"}
_NOT_PLAIN = re.compile(r"(^|/)(\.{0,2}(/|\Z)|[A-Za-z]:)|[\\\x00-\x1f\x7f]")
_NOT_ON_WINDOWS = (
    r'(?i)[<>:"|?*]|[. ](/|\Z)'
    r"|(^|/)(con(in\$|out\$)?|prn|aux|nul|(com|lpt)[0-9¹²³]) *([./]|\Z)"
)
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # Left by looking at a folder.
_KINDS = {"executable": "is executable", "symlink": "is a link", "other": "is a special file"}
# Each pattern has a lowercase clue that is much quicker to look for.
_CREDENTIALS = (
    ("a private key", "-----begin ", r"-----BEGIN (RSA |EC |OPENSSH |DSA )?PRIVATE KEY-----"),
    *(("a GitHub token", f"gh{kind}_", rf"\bgh{kind}_\w{{30,}}\b") for kind in "opsu"),
    ("an API key", "sk-", r"\bsk-[\w-]{20,}\b"),
    ("an AWS key", "akia", r"\bAKIA[0-9A-Z]{16}\b"),
    ("an Alibaba Cloud key", "ltai", r"\bLTAI[A-Za-z0-9]{12,}\b"),
    ("a bearer token", "bearer", rf"(?i)\bBearer[{WHITESPACE}]+[\w.~+/=-]{{24,}}\b"),
)


def is_text(path: str) -> bool:
    return path.lower().endswith(_TEXT)


def is_plain_path(path: str) -> bool:
    """Say whether `path` leads below its folder, and to the same place on every system."""
    return not _NOT_PLAIN.search(path)


def read_folder(folder: Path, where: str, reader: Reader, *, installed: bool = False) -> Files:
    """Read a role's folder, following no link.

    An `installed` role passed the rules on names and execute bits that held when it was installed.
    Some file systems show that bit on every file.
    """
    files: Files = {}
    waiting, entries, size = [""], 0, 0
    while waiting:
        prefix = waiting.pop()
        for item in sorted(reader.list(folder / prefix), key=lambda item: item.name):
            if item.name in _LITTER and item.kind != "folder":
                continue
            path = prefix + item.name
            entries += 1
            kind = "file" if installed and item.kind == "executable" else item.kind
            check_entry(where, path, kind, entries, installed=installed)
            if item.kind == "folder":
                waiting.append(f"{path}/")
            else:
                files[path] = read_bytes(folder / path, reader, most=MAX_BUNDLE_BYTES)
                size += len(files[path])
                _check_limit(where, size, MAX_BUNDLE_BYTES + MAX_LOCK_BYTES, "bytes in all")
    return files


def check_entry(where: str, path: str, kind: str, number: int, *, installed: bool = False) -> None:
    """Judge the `number`th file or folder of the role at `where`, before it is read."""
    names = path.split("/")
    folders = names if kind == "folder" else names[:-1]
    _check_limit(where, number, MAX_ENTRIES, "files and folders")
    _check_limit(where, len(names), MAX_DEPTH, "levels of folders")
    if not is_plain_path(path) or path.encode(errors="replace").decode() != path:
        raise unsafe(where, path, "is not a plain relative path", "rename it")
    if "/." in f"/{path}":
        raise unsafe(where, path, "is hidden")
    if not installed and re.search(_NOT_ON_WINDOWS, path):
        help = 'rename it: no device such as `aux`, none of `<>:"|?*`, and no final dot or space'
        raise unsafe(where, path, "has a name that Windows can't check out", help)
    if kind in _KINDS:
        raise unsafe(where, path, _KINDS[kind], "make it a plain file with no execute bit")
    if _CODE_FOLDERS.intersection(folders) or names[-1] in _PACKAGE_FILES:
        raise unsafe(where, path, "is named like code or a package")
    if kind == "file" and not path.lower().endswith(_TEXT + _IMAGES):
        help = f"a role holds only these types: {' '.join(_TEXT + _IMAGES)}"
        raise unsafe(where, path, "is neither text nor an image", help)


def hashed_files(files: Files, where: str) -> Files:
    """Judge a role's files together. Return all but locks, which no digest covers."""
    _check_limit(f"{where}/{LOCK}", len(files.get(LOCK, b"")), MAX_LOCK_BYTES, "bytes")
    _check_spellings(files, where)
    kept = {path: data for path, data in files.items() if path.rpartition("/")[2] != LOCK}
    _check_limit(where, len(kept), MAX_FILES, "files")
    _check_limit(where, sum(map(len, kept.values())), MAX_BUNDLE_BYTES, "bytes in all")
    for path, data in kept.items():
        _check_limit(f"{where}/{path}", len(data), MAX_FILE_BYTES, "bytes")
        if is_text(path):
            _check_text(where, path, data)
    return kept


def unsafe(
    where: str, path: str, problem: str, help: str = "take it out of the role", line: int = 1
) -> Refusal:
    # No excerpt: the line may hold a credential.
    at = Position(f"{where}/{path[:200]}", line)
    message = f"the role's `{path[:200]}` {problem}"
    return refusal("unsafe-bundle", message, at, help)


def _check_limit(where: str, used: int, most: int, what: str) -> None:
    if used > most:
        message = f"`{where}` has more than {most:,} {what}"
        raise refusal("limit-exceeded", message, None, "make it smaller")


def _check_spellings(paths: Iterable[str], where: str) -> None:
    """Refuse names that would land on each other where a file system ignores case."""
    seen: dict[str, str] = {}
    for path in paths:
        for spelling in (*_parents(path), path):
            first = seen.setdefault(spelling.rstrip("/").lower(), spelling)
            if first != spelling:
                raise unsafe(where, path, f"collides with `{first[:200]}`", "rename one of them")


def _parents(path: str) -> Iterator[str]:
    return (path[: slash.end()] for slash in re.finditer("/", path))


def _check_text(where: str, path: str, data: bytes) -> None:
    text = decode(f"{where}/{path}", data).text
    if "\0" in text:
        raise unsafe(where, path, "holds a NUL character", "save it as UTF-8, not UTF-16")
    lowered = text.lower()
    for what, clue, pattern in _CREDENTIALS:
        if clue in lowered and (found := re.search(pattern, text, re.ASCII)):
            help = "remove it, and revoke it if it is real"
            line = text.count("\n", 0, found.start()) + 1
            raise unsafe(where, path, f"holds what looks like {what}", help, line)
