"""What one agent's file tools may touch on this disk."""

import os
import re
from glob import escape, glob

from obagent.guard.calls import Caller
from obagent.guard.links import Unclear, names_of, real
from obagent.judge.decision import ALLOW, Decision
from obagent.judge.territory import Territory
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.plan.names import MAIN
from obagent.plan.record import Names


class Files:
    def __init__(self, host: Host, home: str, state: str, plan: Plan, caller: Caller) -> None:
        workspace = caller.setting.workspace
        controls = [state, *_controls(host, home, caller.setting.root)]
        self.territory = Territory(
            host=host.title,
            confined=caller.agent != MAIN,
            workspace=workspace,
            home=home,
            # Any of them may be a link into someone's dotfiles.
            controls=(*{*controls, *map(real, controls)},),
            listed=(*(_listed(folder, workspace) for folder in plan.allowlists.paths),),
        )

    def read(self, path: str, cwd: str, saved: Names = ()) -> Decision:
        if not self.territory.confined:
            return ALLOW
        try:
            target, *_ = names_of(path, cwd)
        except Unclear as error:
            return _refusal("read", path, str(error))
        why = self.territory.why_not_read(target)
        return _refusal("read", path, why) if why and not _is_saved(target, saved) else ALLOW

    def write(self, path: str, cwd: str) -> Decision:
        try:
            names = names_of(path, cwd)
        except Unclear as error:
            return _refusal("change", path, str(error))
        why = next(filter(None, map(self.territory.why_not_write, names[:2])), None)
        return _refusal("change", path, why) if why else ALLOW

    def closed(self, paths: list[str], cwd: str) -> list[int]:
        """Return the positions of those paths that a search or a listing must leave out."""
        return [n for n, path in enumerate(paths) if self.read(path, cwd).verdict != "allow"]


def _controls(host: Host, home: str, root: str) -> list[str]:
    found = []
    for pattern in host.controls:
        start = {"~/": os.path.expanduser("~"), "./": root}.get(pattern[:2])
        start, rest = (real(start), pattern[2:]) if start else (home, pattern)
        matches = glob(os.path.join(escape(start), rest)) if "*" in rest else None
        found += [os.path.join(start, rest)] if matches is None else matches
    return [*map(os.path.normpath, found)]


def _listed(folder: str, workspace: str) -> str:
    """No link in it is followed, or a longer path could give more than a shorter one."""
    if re.match(r"~($|[\\/])", folder):
        return os.path.normpath(real(os.path.expanduser("~")) + folder[1:])
    path = os.path.normpath(os.path.join(workspace, folder))
    # The system's own links are at the top of the disk, as /tmp is on macOS.
    top = re.match(r"/[^/]*|", path)
    return real(top[0]) + path[top.end() :] if top and top[0] else path


def _is_saved(path: str, folders: Names) -> bool:
    """A host saves a long result to a file, and tells the agent its random name."""
    patterns = (re.escape(real(folder)).replace(r"\*", r"[^\\/]*") for folder in folders)
    folder = os.path.dirname(path)
    return any(re.fullmatch(pattern, folder) for pattern in patterns) and os.path.isfile(path)


def _refusal(verb: str, path: str, why: str) -> Decision:
    return Decision("deny", ("territory",), f'this agent can\'t {verb} "{path}": {why}')
