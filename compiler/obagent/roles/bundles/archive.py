"""A role's .role.tgz, in memory. Nothing in it reaches the disk before it is verified."""

import gzip
import re
import tarfile
import zlib
from collections.abc import Iterator
from io import BytesIO

from obagent.diagnostics import Refusal, refusal
from obagent.diagnostics.codes import Code
from obagent.roles.bundles.bundle import Bundle
from obagent.roles.bundles.canonical import canonical_json, collation_key
from obagent.roles.bundles.files import LOCK, Files, check_entry, unsafe

MAX_UNPACKED_BYTES = 16 << 20  # Above the largest bundle with its lock and all its headers.
_MAX_EXTENSION_BYTES = 16_384
_BLOCK = tarfile.BLOCKSIZE
_EXTENSIONS = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME)


def unpack(archive: bytes, name: str, where: str) -> Files:
    """Return the files of the role `name`. Diagnostics call its folder `where`."""
    files: Files = {}
    seen = set()
    for number, (full_path, header, data) in enumerate(_members(archive, where), 1):
        top, slash, path = (full_path.rstrip("/") if header.isdir() else full_path).partition("/")
        if top != name or not (slash or header.isdir()):
            raise _invalid(where, f"`{full_path[:200]}` lies outside its folder `{name}/`")
        if path in seen:
            raise unsafe(where, path, "is in the archive twice")
        seen.add(path)
        if slash:
            check_entry(where, path, _kind(header), number)
        if not header.isdir():
            files[path] = data
    return files


def pack(bundle: Bundle) -> bytes:
    files = bundle.files | {LOCK: canonical_json(bundle.lock)}
    blocks = []
    for path in sorted(files, key=collation_key):
        header = tarfile.TarInfo(f"{bundle.metadata.name}/{path}")
        header.size = len(files[path])
        blocks += [header.tobuf(encoding="utf-8"), files[path], bytes(-header.size % _BLOCK)]
    # Not `tarfile.open`: its padding makes a small archive look like a bomb to other readers.
    return gzip.compress(b"".join(blocks) + bytes(2 * _BLOCK), mtime=0)


def _kind(header: tarfile.TarInfo) -> str:
    if header.type in (tarfile.REGTYPE, tarfile.AREGTYPE):
        return "executable" if header.mode & 0o111 else "file"
    return "folder" if header.isdir() else "symlink" if header.linkname else "other"


def _members(archive: bytes, where: str) -> Iterator[tuple[str, tarfile.TarInfo, bytes]]:
    """Walk the headers. `tarfile.open` skips damage in silence, and crafted headers stall it."""
    tar = _decompressed(archive, where)
    offset, long_name = 0, b""
    while (block := tar[offset : offset + _BLOCK]) != bytes(_BLOCK):
        try:
            header = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
        except tarfile.HeaderError as error:
            raise _invalid(where, f"it is cut off, or no tar file ({error})") from None
        start = offset + _BLOCK
        data = tar[start : start + header.size]
        if len(data) != header.size:
            raise _invalid(where, "it is cut off")
        offset = start + header.size + -header.size % _BLOCK
        if header.type not in _EXTENSIONS:
            yield long_name.decode(errors="surrogateescape") or header.name, header, data
            long_name = b""
        elif header.size > _MAX_EXTENSION_BYTES:
            raise _invalid(where, f"a header has more than {_MAX_EXTENSION_BYTES:,} bytes")
        elif header.type == tarfile.GNUTYPE_LONGNAME:
            long_name = data.rstrip(b"\0")
        elif record := re.search(rb"(?m)^[0-9]+ path=(.*)", data):
            long_name = record[1]


def _decompressed(archive: bytes, where: str) -> bytes:
    try:
        tar = gzip.GzipFile(fileobj=BytesIO(archive)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise _invalid(where, f"it is cut off, or no gzip file ({error})") from None
    if len(tar) > MAX_UNPACKED_BYTES:
        raise _invalid(where, f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes", "limit-exceeded")
    return tar


def _invalid(where: str, problem: str, code: Code = "invalid-archive") -> Refusal:
    message = f"the archive of `{where}` is refused: {problem}"
    return refusal(code, message, None, "pack the role again")
