"""A plan's bytes: the same for the same plan, and laid out for `git diff`."""

import re
from collections.abc import Iterator
from hashlib import sha256
from os import PathLike
from pathlib import Path

import msgspec
from msgspec.structs import replace

from obagent.diagnostics import Position, Refusal, refusal
from obagent.diagnostics.codes import Code
from obagent.plan.model import FORMAT, FORMATS, Entry, Plan
from obagent.plan.names import MAIN, delegation_tool

MAX_PLAN_BYTES = 256_000_000
_ID = re.compile(rf"(?!{MAIN}$)[a-z][a-z0-9_]+")
_RECOMPILE = "run `obagent compile` to rebuild it from its policy"
_encode = msgspec.json.Encoder(order="sorted").encode


class _Header(msgspec.Struct):
    format: object = None


def sealed(entry: Entry) -> Entry:
    """Return the entry with the digest of its content."""
    return replace(entry, digest=sha256(_encode(replace(entry, digest=""))).hexdigest())


def encode_plan(plan: Plan) -> bytes:
    data = msgspec.json.format(_encode(plan), indent=2) + b"\n"
    if len(data) > MAX_PLAN_BYTES:
        message = f"this plan would have more than {MAX_PLAN_BYTES:,} bytes"
        raise refusal("limit-exceeded", message, None, "split the policy")
    return data


def load_plan(path: str | PathLike[str]) -> Plan:
    """Read a plan. Raise `Refusal` if it is unreadable, altered or of an unknown format."""
    file, at = Path(path), Position(str(path))
    try:
        if not file.is_file():
            raise _refusal("unreadable-file", "there is no such plan file", at)
        if file.stat().st_size > MAX_PLAN_BYTES:
            raise _refusal("limit-exceeded", f"a plan has at most {MAX_PLAN_BYTES:,} bytes", at)
        return decode_plan(file.read_bytes(), at.file)
    except OSError as error:
        raise _refusal("unreadable-file", f"the plan can't be read: {error.strerror}", at) from None


def decode_plan(data: bytes, name: str) -> Plan:
    try:
        text = data.decode("utf-8-sig")
        found = msgspec.json.decode(text, type=_Header).format
        if found not in FORMATS:
            message = f"this obagent reads plans up to format `{FORMAT}`, not `{found}`"
            help = f"upgrade obagent, or {_RECOMPILE}"
            raise _refusal("unknown-format", message, _find(data, name, b'"format"'), help)
        plan = msgspec.json.decode(text, type=Plan)
    except UnicodeDecodeError:
        raise _refusal("not-utf8", "this plan's encoding is not UTF-8", Position(name)) from None
    except (msgspec.DecodeError, RecursionError) as error:
        if marker := re.search(rb"^(<{7}|={7}|>{7})", data, re.MULTILINE):
            at = _find(data, name, marker[0], marker.start())
            raise _refusal("merge-conflict", "this plan has a merge conflict", at) from None
        offset = re.search(r"\(byte (\d+)\)", str(error))
        at = _find(data, name, b"", int(offset[1]) if offset else 0)
        raise _refusal("invalid-plan", f"this is not a plan: {error}", at) from None
    for id, entry in plan.entries.items():
        if sealed(entry).digest != entry.digest:
            message = f"the entry `{id}` was changed after it was compiled"
            raise _refusal("digest-mismatch", message, _find(data, name, _encode(entry.digest)))
    for id in _misnamed(plan):
        message = f"the entry `{id}` was renamed or removed after the plan was compiled"
        raise _refusal("invalid-plan", message, _find(data, name, _encode(id)))
    return plan


def _misnamed(plan: Plan) -> Iterator[str]:
    """An entry's digest does not cover its id, so see that every use of an id agrees."""
    for id, entry in plan.entries.items():
        tools = entry.child.modes.items() if entry.child else ()
        if not _ID.fullmatch(id) or any(t not in (None, delegation_tool(id, m)) for m, t in tools):
            yield id
        yield from (other for other in entry.also_selects if other not in plan.entries)
    yield from (id for ids in plan.session.presets.values() for id in ids if id not in plan.entries)


def _find(data: bytes, name: str, needle: bytes, start: int = 0) -> Position:
    return Position(name, data.count(b"\n", 0, max(0, data.find(needle, start))) + 1)


def _refusal(code: Code, message: str, at: Position, help: str = _RECOMPILE) -> Refusal:
    return refusal(code, message, at, help)
