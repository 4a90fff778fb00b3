"""Where git and the sandbox's view of the files would disagree."""

import hashlib
import os
from collections.abc import Collection
from weakref import WeakKeyDictionary

from obagent.guard.sandbox.git import Repository
from obagent.guard.sandbox.survey import Survey

_Seen = list[tuple[Collection[str], list[str]]]  # Lists of paths, with those that are hidden.
_seen: WeakKeyDictionary[Survey, dict[Repository, _Seen]] = WeakKeyDictionary()


def hidden_in(repository: Repository, survey: Survey) -> list[str]:
    """Return the hidden files that git would show, or take for deleted."""
    known = _seen.setdefault(survey, {})
    before, now = known.get(repository, []), _Seen()
    for position, paths in enumerate(repository.holdings()):
        old, hidden = before[position] if position < len(before) else ((), [])
        if paths is not old:
            hidden = [path for path in hidden if path in paths]
            hidden += survey.hidden_among(repository.top, set(paths).difference(old))
        now.append((paths, hidden))
    known[repository] = now
    return [path for _, hidden in now for path in hidden]


def held_at(repository: Repository, places: list[str]) -> list[str]:
    """Return what git has of some files and folders."""
    inside = (place for place in places if place.startswith(f"{repository.top}/"))
    starts = tuple(f"{place[len(repository.top) + 1 :]}/" for place in inside)
    every = repository.holdings() if starts else []
    return [path for paths in every for path in paths if f"{path}/".startswith(starts)]


def differs(path: str, blob: str | None) -> bool:
    """Whether a file is not what the index says. `None` says that there is none."""
    try:
        if os.path.islink(path):
            data = os.fsencode(os.readlink(path))
        elif os.path.isfile(path):
            with open(path, "rb") as file:
                data = file.read()
        else:
            return blob is not None and not os.path.isdir(path)
    except OSError:
        return True
    kind = hashlib.sha256 if blob and len(blob) == 64 else hashlib.sha1
    return kind(b"blob %d\0%s" % (len(data), data)).hexdigest() != blob
