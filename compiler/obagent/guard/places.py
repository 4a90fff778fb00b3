"""Where the folders that a host's table and a plan name are on this disk."""

import os
import re
from glob import escape, glob

from obagent.guard.installed import Setting
from obagent.guard.links import real
from obagent.judge.territory import Territory
from obagent.plan.host import Host
from obagent.plan.record import Names

ANYWHERE = "**/"


def territory_of(
    host: Host, own: tuple[str, str], setting: Setting, listed: Names | None, kept: Names
) -> Territory:
    """`own` is the host's home and the install. `listed` is None for the main agent."""
    home, state = own
    in_project = (ANYWHERE, "./")  # Those are committed, so a child may read them.
    private = [state, *(p for p in host.controls if not p.startswith(in_project))]
    return Territory(
        confined=listed is not None,
        workspace=setting.workspace,
        home=home,
        controls=_found([state, *kept], home, setting),
        private=_found(private, home, setting),
        listed=(*(_listed(folder, setting.workspace) for folder in listed or ()),),
    )


def user_home() -> str:
    return real(os.path.abspath(os.path.expanduser("~")))


def is_saved(path: str, folders: Names) -> bool:
    """A host saves a long result to a file, and tells the agent its random name."""
    patterns = (re.escape(real(folder)).replace(r"\*", r"[^\\/]*") for folder in folders)
    folder = os.path.dirname(path)
    return any(re.fullmatch(pattern, folder) for pattern in patterns) and os.path.isfile(path)


def _found(patterns: list[str], home: str, setting: Setting) -> Names:
    starts = {
        "~/": [user_home()],
        "./": [setting.root],
        ANYWHERE: [setting.root, setting.workspace],
    }
    found: list[str] = []
    for pattern in patterns:
        anchor = next((anchor for anchor in starts if pattern.startswith(anchor)), "")
        rest = pattern[len(anchor) :]
        for start in starts.get(anchor, [home]):
            is_wild = "*" in rest and not os.path.isabs(rest)
            paths = (
                glob(os.path.join(escape(start), rest)) if is_wild else [os.path.join(start, rest)]
            )
            found += map(os.path.normpath, paths)
    # Any of them may be a link into someone's dotfiles.
    return (*sorted({*found, *map(real, found)}),)


def _listed(folder: str, workspace: str) -> str:
    """No link in it is followed, or a longer path could give more than a shorter one."""
    if re.match(r"~($|[\\/])", folder):
        return os.path.normpath(user_home() + folder[1:])
    path = os.path.normpath(os.path.join(workspace, folder))
    # The system's own links are at the top of the disk, as /tmp is on macOS.
    top = re.match(r"/[^/]*", path)
    return real(top[0]) + path[top.end() :] if top else path
