"""Moves a policy file from an older revision of the defaults to the current one."""

from collections.abc import Collection
from functools import cache
from itertools import count

from msgspec import Struct, convert

from obagent.diagnostics import Diagnostic, Related
from obagent.plan.model import VERBS
from obagent.plan.names import delegation_tool
from obagent.plan.record import Names
from obagent.policy.builtin import built_in, current_revision
from obagent.policy.layers import POWER_KEYS, tighter
from obagent.source.node import Node


class Step(Struct, frozen=True):
    """One item of policies/migrations.yml."""

    to: int
    changes: Names = ()
    renamed: dict[str, str] = {}
    retired: Names = ()
    gates: Names = ()  # New built-in ones.


class Migration(Struct, frozen=True):
    root: Node
    warning: Diagnostic | None = None  # None where the file is current.
    renamed: dict[tuple[str, ...], str] = {}  # The path of each renamed key, with its new name.


@cache
def steps() -> tuple[Step, ...]:
    return convert(built_in("migrations").data, tuple[Step, ...])


def migrate(root: Node, inherited: Collection[str] = ()) -> Migration:
    """Migrate a valid file. `inherited` are the ids of its baselines' entries."""
    revision = root.find("defaultsRevision")
    if revision is None or revision.data == current_revision():
        return Migration(root)
    file = _File(root, inherited)
    for step in steps():
        if revision.data < step.to:
            file.notes += map(Related, step.changes)
            for old, new in step.renamed.items():
                file.rename(old, new)
            for id in step.retired:
                file.retire(id)
            for name in step.gates:
                file.make_way_for(name)
    file.drop_dead_selections()
    file.put(revision.with_scalar(current_revision()), "defaultsRevision")
    warning = Diagnostic(
        code="stale-defaults",
        severity="warning",
        message=f"this file is at revision {revision.text} of the defaults, "
        f"and is read as revision {current_revision()}",
        at=revision.at,
        related=(*file.notes,),
        help=f"run `obagent migrate {root.source.name}` to write that into the file",
    )
    return Migration(file.root, warning, file.renamed)


class _File:
    """A policy's tree while it is being migrated."""

    def __init__(self, root: Node, inherited: Collection[str]) -> None:
        self.root = root
        self.inherited = inherited
        self.notes: list[Related] = []
        self.renamed: dict[tuple[str, ...], str] = {}

    def fields(self, *path: str) -> dict[str, Node]:
        node = self.root.find(*path)
        return dict(node.fields) if node else {}

    def put(self, node: Node, *path: str) -> None:
        for depth in reversed(range(len(path))):
            parent = self.root.nearest(*path[:depth])
            node = parent.with_fields(parent.fields | {path[depth]: node})
        self.root = node

    def remove(self, section: str, name: str, why: str) -> None:
        fields = self.fields(section)
        self.notes.append(Related(why, fields.pop(name).key_at))
        self.put(self.root.nearest(section).with_fields(fields), section)

    def is_users_own(self, id: str) -> bool:
        """An entry that stands without a built-in beneath it is no override, and stays."""
        keys = self.fields("entries", id).keys()
        complete = "role" in keys or ("when" in keys and not keys.isdisjoint({"persona", "opens"}))
        return complete or id in self.inherited

    def rename(self, old: str, new: str) -> None:
        if self.is_users_own(old):
            return
        modes = ("one-shot", "continuable")
        names = {old: new} | {delegation_tool(old, m): delegation_tool(new, m) for m in modes}
        names |= {f"{before}*": f"{after}*" for before, after in names.items()}
        entries, mentions = self.fields("entries"), self.mentions(names)
        if (old in entries or mentions) and self.would_gain(old, new):
            self.keep_apart(old, new)
            return
        if old in entries and new in entries:
            self.put(_folded(entries[old], entries[new]), "entries", new)
            self.remove("entries", old, f"`{old}` is merged into `{new}`")
        elif old in entries:
            self.notes.append(Related(f"`{old}` is now `{new}`", entries[old].key_at))
            moved = {new if id == old else id: entry for id, entry in entries.items()}
            self.put(self.root.nearest("entries").with_fields(moved), "entries")
        self.renamed["entries", old] = new
        for path in mentions:
            self.follow(names, *path)

    def mentions(self, names: Collection[str]) -> list[tuple[str, ...]]:
        """Return the paths of the scalars and lists that hold one of these names."""
        paths = [
            *(("session", "presets", name) for name in self.fields("session", "presets")),
            *(("gates", name, key) for name in self.fields("gates") for key in ("tools", "except")),
            *(
                ("checks", name, key)
                for name in self.fields("checks")
                for key in ("agent", "can", "cannot")
            ),
        ]
        nodes = ((path, node) for path in paths if (node := self.root.find(*path)))
        return [p for p, node in nodes if any(item.text in names for item in node.items or [node])]

    def would_gain(self, old: str, new: str) -> bool:
        """Say whether, as one entry, what selects either would start an agent with more power."""
        before, after = (self.fields("entries", id) for id in (old, new))
        if self.is_users_own(new):
            return True
        if after.keys() & POWER_KEYS:
            return _extra_power(after) not in (None, _extra_power(before))
        in_preset = any(path[0] == "session" for path in self.mentions([new]))
        selected = in_preset or ("selected" in after and after["selected"].data)
        return bool(after and selected and _extra_power(before))

    def keep_apart(self, old: str, new: str) -> None:
        """Make `old` an entry of the user's, with what the built-in `new` would have given it."""
        own, model = self.fields("entries", old), built_in("defaults").nearest("entries", new)
        keys = ("when", "persona", *(() if own.keys() & POWER_KEYS else ("permission",)))
        fields = own | {key: model.fields[key] for key in keys if key not in own}
        place = self.root.nearest("entries", old)
        why = f"`{old}` is no longer built in, and differs from this `{new}`: it becomes your own"
        self.notes.append(Related(why, place.key_at))
        entries = self.fields("entries") | {old: place.with_fields(fields)}
        self.put(self.root.nearest("entries").with_fields(entries), "entries")

    def follow(self, names: dict[str, str], *path: str) -> None:
        """Put the new names into the scalar or list at `path`."""
        node = self.root.nearest(*path)
        items = {}
        for item in node.items or [node]:
            if name := names.get(item.data):
                self.notes.append(Related(f"`{item.data}` is now `{name}`", item.at))
            items[name or item.data] = item.with_scalar(name) if name else item
        self.put(node.with_items([*items.values()]) if node.items else items.popitem()[1], *path)

    def retire(self, id: str) -> None:
        if self.is_users_own(id):
            return
        if id in self.fields("entries"):
            self.remove("entries", id, f"`{id}` is no longer built in, so this override is dropped")
        for name, check in self.fields("checks").items():
            if check.data.get("agent") == id:
                self.remove(
                    "checks", name, f"`{id}` is no longer built in, so this check is dropped"
                )

    def make_way_for(self, name: str) -> None:
        """A user's own gate is no override of a new built-in one, so both must hold."""
        gates = self.fields("gates")
        if name in gates and gates[name].fields.keys() & {"tools", "capabilities", *VERBS}:
            own = next(new for n in count(1) if (new := "own_" * n + name) not in gates)
            self.notes.append(Related(f"your gate `{name}` is now `{own}`", gates[name].key_at))
            self.renamed["gates", name] = own
            moved = {own if each == name else each: gate for each, gate in gates.items()}
            self.put(self.root.nearest("gates").with_fields(moved), "gates")

    def drop_dead_selections(self) -> None:
        known = {*built_in("defaults").data["entries"], *self.fields("entries"), *self.inherited}
        for name, preset in self.fields("session", "presets").items():
            for item in preset.items:
                if item.data not in known:
                    why = f"`{item.data}` is no entry, so `{name}` no longer selects it"
                    self.notes.append(Related(why, item.at))
            live = [item for item in preset.items if item.data in known]
            self.put(preset.with_items(live), "session", "presets", name)


def _extra_power(entry: dict[str, Node]) -> object:
    """Return what an override grants, unless that is nothing or `readonly`."""
    stated = next((entry[key].data for key in sorted(POWER_KEYS) if key in entry), None)
    return None if stated in ([], "readonly") else stated


def _folded(old: Node, new: Node) -> Node:
    """Keep the bounds of both overrides, and what only the older one says."""
    # Turning off one of two agents never turned off the other.
    taken = {"disabled", *new.fields, *(POWER_KEYS if POWER_KEYS & new.fields.keys() else ())}
    if old.data.get("selected"):
        taken.discard("selected")
    kept = {key: node for key, node in old.fields.items() if key not in taken}
    for key in old.fields.keys() & new.fields.keys() & {"denyTools", "limits"}:
        kept[key] = tighter(old.fields[key], new.fields[key], ("entries", "*", key))
    return new.with_fields(new.fields | kept)
