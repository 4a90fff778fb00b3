"""Turns each entry of a policy into the plan's."""

from collections.abc import Iterator, Set

from obagent.diagnostics import Diagnostic, Related
from obagent.passes.children import Children, Roles
from obagent.passes.grants import Grants
from obagent.passes.kinds import delegation_tools, kind_of
from obagent.passes.prompts import Prompts
from obagent.passes.toolbox import items_at, unknown_tools
from obagent.plan.codec import sealed
from obagent.plan.model import Child, Entry, Mode
from obagent.plan.names import AUTHORING_TOOLS, MAIN
from obagent.plan.record import Names, names
from obagent.plan.role import Role
from obagent.policy.builtin import built_in
from obagent.policy.model import Policy
from obagent.source.node import KeyPath

_CONTROL = "agents_control"


class Entries:
    def __init__(
        self,
        policy: Policy,
        grants: Grants,
        prompts: Prompts,
        roles: Roles,
        entry_tools: Set[str],
    ) -> None:
        self.policy = policy
        self.prompts = prompts
        self.children = Children(policy, grants, prompts, roles)
        self.host_tools = grants.toolbox.powers.keys()
        gates = grants.gates
        self.openable = gates.closing(MAIN, self.host_tools, "select").keys() | AUTHORING_TOOLS
        denied = gates.closing(MAIN, self.host_tools | entry_tools, "deny")
        self.denied: dict[str, KeyPath] = {tool: ("gates", by[0]) for tool, by in denied.items()}
        if not policy.authoring.enabled:
            self.denied |= dict.fromkeys(AUTHORING_TOOLS, ("authoring", "enabled"))
        self.entries: dict[str, Entry] = {}
        self.owners: dict[str, str] = {}  # The entry that gives each delegation tool.
        self.diagnostics: list[Diagnostic] = []

    def compile(self) -> tuple[dict[str, Entry], list[Diagnostic]]:
        # A continuable entry selects the control entry, so it must know whether there is one.
        for id in sorted(self.policy.entries, key=lambda id: id != _CONTROL):
            self._add(id)
        return self.entries, [*self.diagnostics, *self.children.diagnostics]

    def _add(self, id: str) -> None:
        spec = self.policy.entries[id]
        kind = kind_of(spec)
        if kind is None or spec.disabled:
            self.diagnostics += unknown_tools(
                self.policy, ("entries", id, "opens"), self.host_tools
            )
            self.children.check_names(id)
            return
        child: Child | None = None
        role: Role | None = None
        when = self.prompts.text("entries", id, "when") if spec.when else None
        if kind == "native":
            opens = self._opened(id)
            if not opens:
                self._trimmed_away(id)
                return
        else:
            modes = self._modes(id)
            child, role = self.children.compile(id, modes)
            if child is None or not modes:
                self._trimmed_away(id)
                return
            opens = names(filter(None, modes.values()))
        continuable = child and "continuable" in child.modes and _CONTROL in self.entries
        self.entries[id] = sealed(
            Entry(
                kind=kind,
                name=spec.name or id,
                description=spec.description,
                selected=spec.selected,
                when=when,
                opens=opens,
                also_selects=(_CONTROL,) if continuable else (),
                child=child,
                role=role,
            )
        )

    def _trimmed_away(self, id: str) -> None:
        """A built-in with nothing left is dropped, with a word to whoever asked for it."""
        asked = self.policy.entries[id].selected and not self.policy.is_built_in(
            "entries", id, "selected"
        )
        if asked and id in built_in("defaults").data["entries"]:
            self.diagnostics.append(
                Diagnostic(
                    code="entry-dropped",
                    severity="warning",
                    message=f"`{id}` is dropped: the allowlists and gates leave it no tools",
                    at=self.policy.at("entries", id, "selected"),
                    help="remove `selected`, or allow what it needs",
                )
            )

    def _opened(self, id: str) -> Names:
        path = ("entries", id, "opens")
        if not self.policy.is_built_in(*path):
            self.diagnostics += self._wrongly_opened(path)
        return names(
            tool for tool in self.policy.entries[id].opens or () if tool not in self.denied
        )

    def _wrongly_opened(self, path: KeyPath) -> Iterator[Diagnostic]:
        yield from unknown_tools(self.policy, path, self.host_tools)
        for index, item in enumerate(items_at(self.policy, path)):
            if item.data in self.denied:
                yield self._denied(item.data, (*path, index))
            elif item.data in self.host_tools and item.data not in self.openable:
                message = f"`{item.data}` is open whether or not this entry is selected"
                help = "close it with a gate whose `action` is `select`"
                yield self.policy.error("not-gated", (*path, index), message, help)

    def _modes(self, id: str) -> dict[Mode, str | None]:
        modes = delegation_tools(id, self.policy.entries[id])
        for mode, tool in [*modes.items()]:
            if tool is None:
                continue
            if tool in self.host_tools or self.owners.setdefault(tool, id) != id:
                self.diagnostics.append(self._collision(id, tool))
            if tool in self.denied:
                del modes[mode]
                built_in_id = id in built_in("defaults").data["entries"]
                modes_at = self.policy.tree.find("entries", id, "modes")
                if not built_in_id or (modes_at and not modes_at.source.built_in):
                    self.diagnostics.append(self._denied(tool, ("entries", id, "modes")))
        return modes

    def _denied(self, tool: str, path: KeyPath) -> Diagnostic:
        message = f"`{path[1]}` opens `{tool}`, which is always closed"
        rule = Related("it is closed here", self.policy.key_at(*self.denied[tool]))
        help = "remove it or disable the entry, or change the rule that closes it"
        return self.policy.error("tool-denied", path, message, help, rule)

    def _collision(self, id: str, tool: str) -> Diagnostic:
        other = self.owners.get(tool)
        note = Related(f"`{other}` gives it too", self.policy.key_at("entries", other or ""))
        return Diagnostic(
            code="name-collision",
            message=f"`{id}` gives the tool `{tool}`, which "
            + ("another entry gives" if other else "the host already has"),
            at=self.policy.key_at("entries", id),
            related=(note,) if other else (),
            help="give the entry another id",
        )
