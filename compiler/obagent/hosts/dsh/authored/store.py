"""One workspace's log of what models wrote. It is both the store and the audit trail.

    log/000007/update.scout.json

A record never changes. A writer prepares its folder aside and renames it to the next number.
That fails if another writer got there first, and it then decides anew, so nobody holds a lock.
The names alone say which record is an entry's latest: a damaged one can't bring an older one back.
plugin/authoring/store.mjs is the other reader and writer.
"""

import os
import re
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from obagent.diagnostics import Refusal, refusal
from obagent.diagnostics.wording import did_you_mean
from obagent.hosts.dsh.home import Home
from obagent.plan.model import Mode, Plan
from obagent.plan.record import Record
from obagent.source.reader import read_bytes
from obagent.source.text import decode
from obagent.source.write import write_atomically

FORMAT = "obagent.authored/1"
MAX_RECORD_BYTES = 1_000_000
DAMAGED = "its record is damaged"
TOO_NEW = "its record is in a format that this obagent does not read"

_NUMBER = re.compile(r"[0-9]{6}|[1-9][0-9]{6,14}")
_FILE = re.compile(r"([a-z]+)(?:\.([a-z][a-z0-9_]{1,46}))?\.json")

Fields = dict[str, Any]


class _Fields(Record, frozen=True):
    name: str | UnsetType = UNSET
    description: str | UnsetType = UNSET
    when_prompt: str | UnsetType = UNSET
    identity_prompt: str | UnsetType = UNSET
    modes: Annotated[list[Mode], Meta(min_length=1)] | UnsetType = UNSET
    capabilities: list[str] | UnsetType = UNSET


class _Header(Struct):
    format: str


class _Body(Struct):
    time: str
    session: str | None
    before: _Fields
    after: _Fields
    asked: dict[str, str] = {}
    tool: str = ""
    reason: str = ""


class Event(Struct, frozen=True, omit_defaults=True):
    """A record, as far as it can be read."""

    revision: int
    action: str
    id: str | None
    time: str = ""
    session: str | None = None  # None for a person at the command line.
    before: Fields = {}
    after: Fields = {}
    # A refusal has these three instead.
    tool: str = ""
    asked: dict[str, str] = {}
    reason: str = ""
    damage: str = ""

    @property
    def is_proposal(self) -> bool:
        return self.action == "propose"


class Store:
    def __init__(self, home: Home, workspace: Path) -> None:
        self.workspace = Path(os.path.realpath(workspace))
        key = sha256(os.fsencode(self.workspace)).hexdigest()[:32]
        self.folder = home.state.folder / "authored" / key
        self._log = self.folder / "log"
        self._state = home.state

    def installed_plan(self) -> Plan | None:
        installed = self._state.read_index()
        copy = installed.governing(self.workspace) if installed else None
        return self._state.read_plan(copy) if copy else None

    def events(self) -> list[Event]:
        """Return every record, oldest first."""
        return [self._read(name) for name in self._names()]

    def current(self) -> dict[str, Event]:
        """Return the latest record of each entry and proposal, the oldest entry first."""
        return {id: self._read(name) for id, name in _latest(self._names()).items()}

    def find(self, id: str) -> Event:
        return self._find(id, self._names())

    def remove(self, id: str) -> Event:
        return self._append(id, lambda _: "remove", {})

    def note_adoption(self, adopted: Event) -> None:
        """An entry stays in use until a plan has it. A proposal is done, unless it has changed."""
        self._append(
            str(adopted.id),
            lambda latest: "accept" if adopted.is_proposal and latest == adopted else "adopt",
            adopted.after,
        )

    def file_of(self, event: Event) -> Path:
        name = ".".join(filter(None, (event.action, event.id, "json")))
        return self._folder_of(event.revision) / name

    def _find(self, id: str, names: list[Event]) -> Event:
        latest = _latest(names)
        if id in latest:
            return self._read(latest[id])
        message = f"no model has made an entry `{id}` in `{self.workspace}`"
        help = did_you_mean(id, latest, "see `obagent authored list`, or use `--workspace`")
        raise refusal("unknown-entry", message, None, help)

    def _numbers(self) -> list[int]:
        names = os.listdir(self._log) if self._log.exists() else []
        return sorted(int(name) for name in names if _NUMBER.fullmatch(name))

    def _names(self) -> list[Event]:
        """Return what the names say of each record."""
        # A listing may miss a record that arrives meanwhile, yet show the one after it.
        last = max(self._numbers(), default=0)
        return [self._name(number) for number in self._numbers() if number <= last]

    def _name(self, number: int) -> Event:
        folder = self._folder_of(number)
        files = sorted(os.listdir(folder)) if folder.is_dir() else []
        found = next(filter(None, map(_FILE.fullmatch, files)), None)
        return Event(number, found[1], found[2]) if found else Event(number, "missing", None)

    def _read(self, name: Event) -> Event:
        try:
            text = decode("", read_bytes(self.file_of(name), most=MAX_RECORD_BYTES)).text
            if msgspec.json.decode(text, type=_Header).format != FORMAT:
                return msgspec.structs.replace(name, damage=TOO_NEW)
            body = msgspec.to_builtins(msgspec.json.decode(text, type=_Body))
        except (Refusal, msgspec.DecodeError, RecursionError):
            return msgspec.structs.replace(name, damage=DAMAGED)
        whole = len(body["after"]) == len(_Fields.__struct_fields__)
        if name.id and name.action not in ("propose", "accept", "adopt", "remove") and not whole:
            return msgspec.structs.replace(name, damage=DAMAGED)
        return msgspec.structs.replace(name, **body)

    def _append(self, id: str, action: Callable[[Event], str], kept: Fields) -> Event:
        """Add a record that leaves an entry the fields `kept`. Return the one that it follows."""
        names = self._names()
        while True:
            latest = self._find(id, names)
            record = {
                "format": FORMAT,
                "time": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
                "session": None,
                "before": kept or latest.after,
                "after": kept,
            }
            with TemporaryDirectory(prefix="draft-", dir=self.folder) as draft:
                data = msgspec.json.format(msgspec.json.encode(record)) + b"\n"
                write_atomically(Path(draft, f"{action(latest)}.{id}.json"), data)
                # Passing other entries' records at once keeps a busy model from holding this up.
                while not _claim(draft, self._folder_of(names[-1].revision + 1)):
                    names.append(self._name(names[-1].revision + 1))
                    if names[-1].id == id:
                        break
                else:
                    return latest

    def _folder_of(self, revision: int) -> Path:
        return self._log / f"{revision:06}"


def _claim(draft: str, target: Path) -> bool:
    try:
        os.rename(draft, target)
    except OSError:
        if os.path.lexists(target):
            return False
        raise
    return True


def _latest(names: list[Event]) -> dict[str, Event]:
    latest: dict[str, Event] = {}
    for name in names:
        if name.id and name.action in ("remove", "accept"):
            latest.pop(name.id, None)
        elif name.id and name.action != "adopt":
            latest[name.id] = name
    return latest
