"""What one agent may do with the files on this disk."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

from obagent.guard.calls import Caller
from obagent.guard.git_hooks import is_gits_own
from obagent.guard.links import Unclear, names_of, real
from obagent.guard.places import ANYWHERE, is_saved, territory_of
from obagent.guard.project import Project
from obagent.judge.agents import binds
from obagent.judge.bounds import bounds_of
from obagent.judge.decision import ALLOW, Decision, strictest
from obagent.judge.paths import Location, PathSet
from obagent.judge.rules import Read, Rulebook, Write
from obagent.judge.territory import GITS_OWN, HOSTS_OWN, contains, refusal
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.plan.names import AGENT_FILES, MAIN
from obagent.plan.record import Names

FileVerb = Literal["read", "write"]
_AGENT_FILES = f"gates.{AGENT_FILES}"


class Files:
    def __init__(self, host: Host, home: str, state: str, plan: Plan, caller: Caller) -> None:
        self.project = Project(caller.setting)
        self.roots = self.project.roots
        self.rules = _rules_of(plan, caller, self.project)
        hosts = [host, *(host.others[name] for name in plan.targets if name in host.others)]
        # Whoever a sandbox holds must not write what is run outside it.
        lists = (h.controls + (h.leads_out if self.rules.sandboxed else ()) for h in hosts)
        kept = tuple(name for names in lists for name in names)
        listed = None if caller.agent == MAIN else plan.allowlists.paths
        self.territory = territory_of(host, (home, state), caller.setting, listed, kept)
        self.kept_anywhere = tuple(name for name in kept if name.startswith(ANYWHERE))
        self._anywhere = PathSet.closing(self.kept_anywhere)

    def read(self, path: str, cwd: str, saved: Names = (), *, search: bool = False) -> Decision:
        """A search may start in a folder of which only some is open."""
        try:
            names = names_of(path, cwd, strict=self.territory.confined)
        except Unclear as error:
            return refusal("read", path, str(error))
        why = self.territory.why_not_read(names[0])
        decision = refusal("read", path, why) if why else self._ruled("read", names, search)
        return ALLOW if decision is not ALLOW and is_saved(names[0], saved) else decision

    def write(self, path: str, cwd: str) -> Decision:
        try:
            names = names_of(path, cwd)
        except Unclear as error:
            return refusal("write", path, str(error))
        why = self.territory.why_not_write(names[0]) or self.why_kept(names)
        if not why and (self.territory.confined or self.rules.sandboxed):
            why = GITS_OWN if is_gits_own(names, self.territory.workspace) else None
        return refusal("write", path, why) if why else self._ruled("write", names)

    def why_kept(self, names: Names) -> str | None:
        """Say so if a file decides how the plan is enforced."""
        anywhere = map(self.roots.locate, names if self._anywhere.patterns else ())
        if any(map(self.territory.is_control, names)) or any(map(self._anywhere.matches, anywhere)):
            return HOSTS_OWN
        return None

    def closed(self, paths: list[str], cwd: str, approved: Collection[str] = ()) -> list[int]:
        """Return the positions of those paths that a search or a listing must leave out.

        `approved` are the rules that asked about the search, and that a person has answered.
        """
        folders: dict[str, dict[str, list[int]]] = {}
        for position, path in enumerate(paths):
            folder, name = os.path.split(path)
            folders.setdefault(folder, {}).setdefault(name, []).append(position)
        closed, start = [], real(cwd)
        for folder, names in folders.items():
            for name in self._in_doubt(folder, cwd, names):
                path = os.path.join(folder, name)
                found = self.read(path, cwd, search=True)
                answered = found.verdict == "ask" and {*found.rules} <= {*approved}
                if (found.verdict != "allow" and not answered) or self._lies_outside(path, start):
                    closed += names[name]
        return sorted(closed)

    def places(self, verb: FileVerb, names: Names) -> Iterator[Location]:
        """Yield each location by which the rules judge a file, that of its real target first."""
        target, is_folder = names[0], os.path.isdir(names[0])
        twin, is_linked = self.project.twin_around(target) or (self.roots, False)
        own, other = (twin, self.roots) if is_linked else (self.roots, twin)
        yield own.locate(target, is_folder)
        # Every name can close a file. But `only` can't list the ways that lead into the project,
        # and hosts keep worktrees among the agent files.
        for roots in (own, other) if other is not own else (own,):
            for name in names[roots is own :]:
                location = roots.locate(name, is_folder)
                if roots is own and contains(own.project, name):
                    yield location
                    continue
                keys = {*self._decide(verb, location).rules} - {_AGENT_FILES if is_linked else ""}
                if any(key.startswith("gates.") for key in keys):
                    yield location

    def _lies_outside(self, path: str, start: str) -> bool:
        """A listing shows a link's own name, and git what was there before the link."""
        place = os.path.normpath(os.path.join(start, path))
        is_below = not os.path.isabs(path) and contains(start, place)
        return is_below and self.territory.why_not_read(place) is not None

    def _ruled(self, verb: FileVerb, names: Names, search: bool = False) -> Decision:
        if not self.rules.on(verb):
            return ALLOW
        places = self.places(verb, names)
        if search and os.path.isdir(names[0]):
            places = (place for place in places if self._unreadable.throughout(place))
        return strictest(self._decide(verb, place) for place in places)

    def _decide(self, verb: FileVerb, location: Location) -> Decision:
        return self.rules.decide(Read(location) if verb == "read" else Write(location))

    @cached_property
    def _unreadable(self) -> PathSet:
        return self.rules.unreadable()

    def _in_doubt(self, folder: str, cwd: str, names: Collection[str]) -> Collection[str]:
        """Pick the names that need judging one by one. In an open folder, few do."""
        try:
            place, *other_names = names_of(folder, cwd)
        except Unclear:
            return names
        location = self.roots.locate(place, True)
        if (
            other_names
            or self.territory.why_not_read(place)
            or not self.territory.reads_alike(place)
            or self.project.twin_around(place)
            or self._unreadable.matches(location)
        ):
            return names
        odd = (n for n in names if n in (".", "..") or "\0" in n or os.path.islink(f"{place}/{n}"))
        return {*self._unreadable.may_differ(location, names), *odd}


def _rules_of(plan: Plan, caller: Caller, project: Project) -> Rulebook:
    agents = [caller.subject, *([MAIN] if caller.is_root else [])]
    gate = plan.rules.get(AGENT_FILES)
    is_bound = gate and any(binds(gate.applies_to, agent) for agent in agents)
    own_files = project.own_files(plan) if is_bound else ()
    own = [*bounds_of(plan, caller.subject, own_files)]
    mains = bounds_of(plan, MAIN, own_files) if caller.is_root else ()
    keys = {bound.key for bound in own}
    return Rulebook(caller.subject, [*own, *(bound for bound in mains if bound.key not in keys)])
