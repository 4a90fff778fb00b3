"""Fits a draft into a policy: adds what the policy lacks and allows, and overwrites nothing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.wording import listed
from obagent.edits.importers.draft import Agent, Draft, InstalledRole, Rule, Setting, tool_names
from obagent.edits.importers.ids import imported_before, new_ids, numbered
from obagent.edits.importers.powers import bindings, fit_rules, mcp_tools, power_keys
from obagent.edits.importers.rules.gates import gates
from obagent.edits.importers.target import KeyPath, Target
from obagent.edits.importers.vendoring import vendored
from obagent.passes.grants import Grants
from obagent.plan.names import GROUPS, HOST_CHILDREN, covered
from obagent.policy.builtin import built_in
from obagent.policy.layers import POWER_KEYS
from obagent.policy.model import Gate

# Without one of these an entry can do no more than with it.
_DISPENSABLE = ("name", "description", "model")
_ORDER = ("name", "description", "role", "digest", "when", "persona", "opens", "selected")


class _Undo(Exception):
    """Takes the roles of a try out of the project again."""


class Merger:
    def __init__(self, target: Target, draft: Draft) -> None:
        self.target = target
        self.draft = draft
        self.changes: dict[KeyPath, Any] = {}
        self.origins: dict[KeyPath, Position] = {}
        self.gates_of: dict[KeyPath, list[KeyPath]] = {}  # They go if their entry does.
        self.roles: dict[KeyPath, InstalledRole] = {}
        grants = target.grants
        own = [agent for agent in draft.agents if not agent.overrides]
        self.present = imported_before(own, grants.policy, target.provenance)
        self.ids = dict(self.present)
        self.full_before = grants.full

    def add_settings(self) -> None:
        grants, draft = self.target.grants, self.draft
        coming = [agent for agent in draft.agents if agent not in self.present]
        self.add_targets(coming)
        named = draft.host_tools | mcp_tools(coming)
        if tools := tool_names(sorted(named.keys() - grants.toolbox.powers.keys())):
            stated = self.target.root.find("host", "tools")
            tools = [*(stated.data if stated else ()), *tools]
            self.change(("host", "tools"), tools, named[tools[-1]])
        for setting in (*bindings(coming, grants), *draft.settings):
            if setting.path[0] != "entries":
                self.add(setting)
        self.add_gates(draft.rules, grants.policy.gates.values())

    def add_targets(self, coming: Sequence[Agent]) -> None:
        hosts = {agent.host: agent.at for agent in coming if agent.host} | self.draft.hosts
        targets = self.target.targets
        if new := sorted((host.name, at) for host, at in hosts.items() if host.name not in targets):
            stated = self.target.root.find("host", "targets")
            names = [*(stated.data if stated else targets), *(name for name, _ in new)]
            self.change(("host", "targets"), names, new[0][1])

    def add_gates(self, rules: Sequence[Rule], existing: Iterable[Gate]) -> list[KeyPath]:
        paths = []
        for gate in gates(rules, existing) if rules else ():
            paths.append(path := self.free_name(gate.path, None))
            self.change(path, gate.value, gate.at)
        return paths

    def add_entries(self) -> None:
        grants, draft, present = self.target.grants, self.draft, self.present
        fresh = [agent for agent in draft.agents if not agent.overrides and agent not in present]
        self.ids |= new_ids(fresh, grants.policy, [*grants.toolbox.powers])
        by_agent: dict[object, list[Gate]] = {}
        for gate in grants.policy.gates.values():
            by_agent.setdefault(gate.applies_to, []).append(gate)
        for agent in draft.agents:
            id, keys = self.ids.setdefault(agent, agent.name), dict(agent.keys)
            rules: list[Rule] = []
            if agent.request:
                keys |= power_keys(id, agent.request, grants, draft, self.target.targets)
                rules = fit_rules(id, agent.request, keys, grants)
            if agent.overrides:
                self.override(id, keys, agent.at)
            elif agent in present:
                self.compare(id, keys, agent, grants)
            else:
                self.add_entry(id, keys, agent, grants)
            self.gates_of["entries", id] = self.add_gates(rules, by_agent.get((id,), ()))
        for setting in draft.settings:
            if setting.path[0] == "entries":
                self.add(setting)

    def withhold_new_tools(self) -> None:
        """`full` takes in whatever is bound. Keep new tools from the children that were there."""
        grants, named = self.target.grants, mcp_tools(self.draft.agents)
        if not (new := named.keys() & grants.full - self.full_before):
            return
        at = named[min(new)]
        had_all = {
            id
            for agent, id in self.ids.items()
            if agent.overrides or (agent.request and agent.request.allowed is None)
        }
        for id, entry in grants.policy.entries.items():
            is_full = entry.permission == "full" and entry.capabilities is None
            exempt = id in had_all or ("entries", id, "disabled") in self.changes
            if is_full and not exempt and (more := new - covered(entry.deny_tools, new)):
                self.change(("entries", id, "denyTools"), [*entry.deny_tools, *sorted(more)], at)
        gate = {"tools": sorted(new), "appliesTo": [GROUPS[HOST_CHILDREN]]}
        self.change(self.free_name(("gates", "host_children_no_mcp_tools"), None), gate, at)

    def add_presets(self) -> None:
        entries = self.target.grants.policy.entries
        for preset in self.draft.presets:
            if ids := [self.ids[agent] for agent in preset.agents if self.ids[agent] in entries]:
                self.add(Setting(("session", "presets", preset.name), ids, preset.at))

    def add_entry(self, id: str, keys: dict[str, Any], agent: Agent, grants: Grants) -> None:
        if role := agent.role:
            hub = grants.policy.hubs.get(role.hub)
            if hub is None or hub.catalog_url != role.catalog_url:
                message = f"`{keys['role']}` is left out: the policy has no hub like its own"
                self.draft.lose(agent.at, message)
                return
            self.roles["entries", id] = role
        else:
            self.target.provenance.origins[id] = self.target.provenance.origin(agent)
        if agent.prompt:
            keys["persona"] = {"file": self.target.add_prompt(id, agent.prompt), "literal": True}
            if agent.name.replace("-", "_") != id:
                keys["name"] = agent.name[:60]
        self.change(
            ("entries", id), {key: keys[key] for key in _ORDER if key in keys} | keys, agent.at
        )

    def override(self, id: str, keys: dict[str, Any], at: Position) -> None:
        for key, value in keys.items():
            if value != built_in("defaults").data["entries"][id].get(key):
                self.add(Setting(("entries", id, key), value, at))

    def compare(self, id: str, keys: dict[str, Any], agent: Agent, grants: Grants) -> None:
        entry = grants.policy.tree.nearest("entries", id)
        # A later import may have withheld its new tools from the entry.
        own = keys.get("denyTools", ())
        denied = [t for t in entry.data.get("denyTools", ()) if t in own or t[:5] != "mcp__"]
        stated = entry.data | {"denyTools": denied}
        differing = [
            k for k in keys if k not in (*_DISPENSABLE, "selected") and keys[k] != stated.get(k)
        ]
        text, file = entry.find("persona", "text"), entry.find("persona", "file")
        if agent.prompt and not (text and text.data == agent.prompt):
            differing.append("persona")
        if differing:
            both = f"the entry and `{file.data}`" if file else "the entry"
            self.draft.lose(
                agent.at,
                f"the entry `{id}` is kept as it is, though this differs in {listed(differing)}",
                f"to take this in its place, remove {both}, and import again",
                Related("the entry is here", entry.key_at),
            )

    def add(self, setting: Setting) -> None:
        path, value, root = setting.path, setting.value, self.target.root
        if path == ("gates", "imported") or path[:2] == ("session", "presets"):
            path = self.free_name(path, value)
        rivals = [path]
        if path[0] == "entries" and path[-1] in POWER_KEYS:
            rivals += ((*path[:-1], key) for key in POWER_KEYS)
        elif path[0] == "entries" and path[-1] == "disabled":
            rivals.append(path[:-1])
        stated = next(filter(None, (root.find(*rival) for rival in rivals)), None)
        if stated is None:
            self.change(path, value, setting.at)
        elif stated.data != value:
            message = f"`{'.'.join(path)}` is left out: the policy has its own"
            self.draft.lose(setting.at, message, "", Related("it is set here", stated.key_at))

    def free_name(self, path: KeyPath, value: Any) -> KeyPath:
        """The importer made this name up, so another will do."""
        tree = self.target.grants.policy.tree
        paths = ((*path[:-1], name) for name in numbered(path[-1]))
        return next(
            path
            for path in paths
            if path not in self.changes and (not (node := tree.find(*path)) or node.data == value)
        )

    def change(self, path: KeyPath, value: Any, at: Position) -> None:
        self.changes[path], self.origins[path] = value, at

    def settle(self, *, write: bool) -> bool:
        """Compile, leaving out what the policy refuses until nothing is. Say if a file changed."""
        compiles = False
        while not compiles:
            roles = [role for path, role in self.roles.items() if path in self.changes]
            with suppress(_Undo), vendored(self.target.path, roles):
                result = self.target.try_out(self.changes)
                if not (compiles := result.plan is not None):
                    self.leave_out([d for d in result.diagnostics if d.severity == "error"])
                elif write:
                    return self.target.write()
                raise _Undo
        return self.target.edit.after != self.target.edit.before

    def leave_out(self, errors: Sequence[Diagnostic]) -> None:
        whole = self.target.locator([*self.changes])
        optional = self.target.locator(
            [
                (*path, key)
                for path, value in self.changes.items()
                if path[0] == "entries" and len(path) == 2
                for key in _DISPENSABLE
                if key in value
            ]
        )
        blamed: dict[KeyPath, Diagnostic] = {}
        for error in errors:
            places = (error.at, *(note.at for note in error.related))
            path = optional(error.at) or next(filter(None, map(whole, places)), None)
            # Which of the agents to give up for a check is for a person to say.
            if path and error.code != "check-failed" and _may_go(path, error):
                blamed.setdefault(path, error)
        if not blamed:
            raise self.target.refusal(errors, "with the import, it would not compile")
        for path, error in sorted(blamed.items(), key=lambda pair: -len(pair[0])):
            at = self.origins.get(path) or self.origins[path[:-1]]
            self.draft.lose_to(error, at, f"`{'.'.join(path)}`")
            if path in self.changes:
                for each in (path, *self.gates_of.get(path, ())):
                    self.changes.pop(each, None)
            else:
                del self.changes[path[:-1]][path[-1]]


def _may_go(path: KeyPath, error: Diagnostic) -> bool:
    """Say whether the policy grants no more without this change. A restriction must stay."""
    if path[0] == "entries" and len(path) == 3:
        restricts = path[2] in (*POWER_KEYS, "denyTools", "disabled", "opens", "selected")
        return not restricts or error.code == "exceeds-baseline"
    adds = path[0] in ("entries", "capabilities") or path[:2] == ("session", "presets")
    adds |= path == ("host", "targets")
    new_hub = path[0] == "hubs" and path[1] not in built_in("defaults").data["hubs"]
    return adds or new_hub or error.code == "exceeds-baseline"
