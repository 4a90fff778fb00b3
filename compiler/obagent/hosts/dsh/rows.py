"""obagent's two rows in a list of DSH patch rows.

One loads the plugin and its web interface. The other makes DSH's agent loop wait for a service
that only the plugin provides, which is what stops DSH when the plugin doesn't load. DSH applies
rows in order, and a later row replaces whole keys of an earlier one.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from obagent.hosts.state import State

Row = dict[str, Any]

PLUGIN_ID = "obagent"
WEB_ID = "obagent-web"
OWN_IDS = (PLUGIN_ID, WEB_ID)
LOOP_ID = "agent-loop"
LOOP_MODULE = "@deepseek-ai/dsh-agent-loop"
SERVICE = "obagentPolicy"
# If the plugin can't even be imported, all that DSH prints is the names that the loop waits for.
OWN_SERVICES = (SERVICE, "obagent (repair it with `obagent host install FILE`)")


def plugin_row(state: State) -> Row:
    module = str(state.plugin / "index.mjs")
    return {"id": PLUGIN_ID, "name": module, "config": {"state": str(state.folder)}}


def web_row(state: State, others: Iterable[Row]) -> Row:
    """The dock and the role picker enforce nothing, so the `others` may switch them off."""
    before = composed_plugin(others, WEB_ID) or {}
    switch = {"disabled": before["disabled"]} if "disabled" in before else {}
    return {"id": WEB_ID, "name": str(state.plugin / "web" / "host.mjs"), **switch}


def loop_row(others: Iterable[str]) -> Row:
    return {"id": LOOP_ID, "inject": [*others, *OWN_SERVICES]}


def services(row: Row) -> list[str]:
    """Name what a row waits for. DSH takes a list, or a map by name."""
    named = row.get("inject")
    return [str(name) for name in named] if isinstance(named, list | dict) else []


def other_services(row: Row) -> list[str]:
    return [name for name in services(row) if name not in OWN_SERVICES]


def sets_loop_services(row: Row) -> bool:
    applies = row.get("id") == LOOP_ID and _names(row, LOOP_MODULE)
    return applies and "inject" in row and "insert" not in row


def loop_services(rows: Sequence[Row]) -> list[str]:
    return next((services(row) for row in reversed(rows) if sets_loop_services(row)), [])


def is_unguarded_loop(plugin: Row) -> bool:
    """Say whether this is an agent loop that would run without obagent's plugin."""
    is_loop = plugin.get("name") == LOOP_MODULE and plugin.get("disabled") is not True
    return is_loop and SERVICE not in services(plugin)


def inserted(row: Row) -> list[Row]:
    """Return the plugins that a patch row adds, with those inside groups."""
    return [*members(row.get("insert"))]


def members(plugins: object) -> Iterator[Row]:
    for plugin in plugins if isinstance(plugins, list) else ():
        if isinstance(plugin, dict):
            yield plugin
            yield from members(plugin.get("config") if plugin.get("group") else None)


def composed(rows: Iterable[Row]) -> list[Row]:
    """Return the plugins that these rows add, as the rows after them leave each."""
    plugins: dict[object, Row] = {}
    for row in rows:
        if "insert" in row:
            plugins |= {str(new.get("id", id(new))): dict(new) for new in inserted(row)}
        elif (target := plugins.get(str(row.get("id")))) and _names(row, target.get("name")):
            target.update(row)
    return [*plugins.values()]


def composed_plugin(rows: Iterable[Row], id: str) -> Row | None:
    return next((plugin for plugin in composed(rows) if plugin.get("id") == id), None)


def with_obagent(rows: Sequence[Row], state: State) -> list[Row]:
    """Put obagent's rows last, where nothing overrides them. The loop keeps its other services."""
    others = without_obagent(rows)
    plugins = [plugin_row(state), web_row(state, rows)]
    return [*others, {"insert": plugins}, loop_row(loop_services(others))]


def without_obagent(rows: Sequence[Row]) -> list[Row]:
    kept: list[Row] = []
    for row in rows:
        if isinstance(row.get("insert"), list) and row["insert"]:
            rest = [new for new in row["insert"] if not _is_plugin(new)]
            kept += [{**row, "insert": rest}] if rest else []
        elif sets_loop_services(row) and (others := other_services(row)) != services(row):
            if row.keys() != {"id", "inject"} or others not in ([], loop_services(kept)):
                kept.append({**row, "inject": others})
        elif not _is_plugin(row):
            kept.append(row)
    return kept


def _names(row: Row, module: object) -> bool:
    """DSH skips a row that names another module than its target's."""
    return not row.get("name") or row["name"] == module


def _is_plugin(row: object) -> bool:
    return isinstance(row, dict) and row.get("id") in OWN_IDS
