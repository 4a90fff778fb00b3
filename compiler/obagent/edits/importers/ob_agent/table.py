"""dsh-ob-agent's table of entries, as its last revision would have read it."""

import re
from collections.abc import Collection
from hashlib import sha256
from typing import Any

from msgspec import Struct

from obagent.diagnostics import Position
from obagent.edits.importers.draft import literal
from obagent.edits.importers.old_settings import Section
from obagent.plan.names import delegation_tool
from obagent.policy.builtin import built_in
from obagent.policy.migration import steps

FACTORY = built_in("dsh-ob-agent").data
BUILT_INS = built_in("defaults").data["entries"]

_TEXTS = {
    "name": "name",
    "description": "description",
    "whenPrompt": "when",
    "identityPrompt": "persona",
}
_OTHER_KEYS = (
    *("id", "kind", "source", "managed", "defaultEnabled", "modes", "provider", "model"),
    *("permission", "readOnlyAllow", "impl", "toolNames"),
)


class Row(Struct):
    id: str
    at: Position
    keys: dict[str, Any]  # In a policy's words. A factory text is absent.
    built_in: bool = True
    managed: bool = True
    own_tools: list[str] | None = None  # In place of the shared read-only list.
    stored: bool = False  # Its keys are the file's, not the factory's.

    @property
    def tools(self) -> list[str]:
        """What it gave the main agent."""
        modes = () if "opens" in self.keys else self.keys.get("modes", ["one-shot"])
        return [*self.keys.get("opens", ()), *(delegation_tool(self.id, mode) for mode in modes)]


def renamed_since(revision: int) -> dict[str, str]:
    return {old: new for s in steps() if revision < s.to for old, new in s.renamed.items()}


def read_table(config: Section, revision: int, variables: Collection[str]) -> dict[str, Row]:
    nodes = config.items("entries")
    if nodes is None:
        return {id: _factory_row(id, config.at) for id in BUILT_INS}
    table: dict[str, Row] = {}
    for node in nodes:
        if row := _read_row(Section(node, config.at, config.draft), revision, variables):
            earlier = table.setdefault(row.id, row)
            if earlier is not row:
                used, unused = (row, earlier) if row.managed else (earlier, row)
                config.draft.lose(unused.at, f"`{row.id}` is in the table twice; the other is used")
                table[row.id] = used
    if revision >= FACTORY["revision"]:
        return table
    migrated, renamed = {}, renamed_since(revision)
    for id, row in table.items():
        new = renamed.get(id, id) if row.built_in else id
        if row.built_in and (new not in BUILT_INS or (new != id and new in table)):
            config.draft.lose(row.at, f"`{id}` is no longer built in, so it is dropped")
        elif row.built_in and (new != id or revision < FACTORY["replacedBelow"]):
            migrated[new] = _factory_row(new, row.at, managed=row.managed)
        else:
            migrated[new] = row
    return migrated


def _factory_row(id: str, at: Position, *, managed: bool = True) -> Row:
    keys = {key: value for key, value in BUILT_INS[id].items() if key not in _TEXTS.values()}
    return Row(id, at, keys | FACTORY["entries"].get(id, {}), managed=managed)


def _read_row(entry: Section, revision: int, variables: Collection[str]) -> Row | None:
    id, draft = entry.get("id", ""), entry.draft
    if not re.fullmatch("[a-z][a-z0-9_]{1,23}", id) or not entry.get("name", "").strip():
        message = "dsh-ob-agent ignored this entry: it needs a `name`, and an `id` like `my_agent`"
        draft.lose(entry.at, message)
        return None
    entry.only(*_TEXTS, *_OTHER_KEYS)
    row = Row(id, entry.place("id"), {}, entry.get("source", "") == "builtin", stored=True)
    row.managed = entry.get("managed", True)
    factory = _factory_row(id, row.at).keys if row.built_in and id in BUILT_INS else {}
    native = "opens" in factory if factory else entry.get("kind", "") == "native"
    # The step to the last revision gave the reviewer new texts, whatever it had.
    rewritten = factory and id == "code_review" and revision < FACTORY["revision"]
    for old, new in _TEXTS.items():
        text = entry.get(old, "")
        digest = sha256(text.encode()).hexdigest()[:12]
        own = digest not in FACTORY["texts"].get(id, ()) or not factory
        if text.strip() and own and not (rewritten and old != "name"):
            row.keys[new] = _template(text, variables) if old.endswith("Prompt") else text
    row.keys["selected"] = entry.get("defaultEnabled", False)
    if native:
        row.keys.pop("persona", None)
        row.keys["opens"] = entry.names("toolNames", factory.get("opens", ()))
    else:
        _read_child(entry, row, factory)
    return row


def _read_child(entry: Section, row: Row, factory: dict[str, Any]) -> None:
    draft, keys = entry.draft, row.keys
    written = entry.names("modes", factory.get("modes", ()))
    keys["modes"] = [mode for mode in ("one-shot", "continuable") if mode in written]
    if len(keys["modes"]) < len(written) or not (written or factory):
        message = (
            "`modes` must list `one-shot`, `continuable` or both; with neither, it is the first"
        )
        draft.lose(entry.place("modes"), message)
    keys["modes"] = keys["modes"] or ["one-shot"]
    keys["context"] = "fork" if entry.get("provider", "") == "fork" else "fresh"
    route = entry.section("model")
    model = {key: route.get(key, "").strip() for key in ("provider", "model", "reasoningEffort")}
    if model["provider"] and model["model"]:
        keys["model"] = {key: value for key, value in model.items() if value}
    elif route.fields:
        draft.lose(route.at, "this `model` lacks `provider` or `model`, so the parent's is used")
    permission = entry.get("permission", "full", if_computed="readonly")
    if permission not in ("full", "readonly"):
        message = f"dsh-ob-agent read `{permission}` as `full`; it is imported as `readonly`"
        draft.lose(entry.place("permission"), message, "set `permission: full` if that was meant")
    keys["permission"] = "full" if permission == "full" else "readonly"
    if entry.items("readOnlyAllow") is not None:
        row.own_tools = entry.names("readOnlyAllow")


def _template(text: str, variables: Collection[str]) -> Any:
    """Keep the variables that the host filled in, and every other brace as it is."""
    references = {"{{" + name + "}}" for name in variables}
    if not any(reference in text for reference in references):
        return literal(text)
    markup = "|".join([*map(re.escape, references), r"\{(?=[{%])"])
    return re.sub(markup, lambda found: found[0] if found[0] != "{" else '{{ "{" }}', text)
