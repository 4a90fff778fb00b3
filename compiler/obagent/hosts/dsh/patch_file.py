"""A `cordis.patch.yml`: reading it, editing it, and saying whether obagent's rows in it hold."""

from pathlib import Path

from obagent.diagnostics import Diagnostic, Position, Refusal
from obagent.hosts.dsh import rows
from obagent.hosts.dsh.rows import Row
from obagent.hosts.state import State
from obagent.source.edit import rewrite
from obagent.source.reader import display_name, read_bytes
from obagent.source.text import decode
from obagent.source.yaml import parse_yaml

_REINSTALL = "run `obagent host install` again, which puts obagent's rows last"


class PatchFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = display_name(path)
        self.data = read_bytes(path) if path.exists() else b""
        # DSH reads `<<` as an ordinary key.
        root = parse_yaml(decode(self.name, self.data), keep_tags=True, merge_keys=False)
        self.nodes = root.items
        self.rows: list[Row] = [node.data for node in self.nodes]
        wrong = [node for node in self.nodes if not isinstance(node.data, dict)]
        if wrong or not isinstance(root.data, list | None):
            raise Refusal(
                Diagnostic(
                    code="invalid-patch",
                    message="a DSH patch file must be a list of maps",
                    at=(wrong[0] if wrong else root).at,
                    help="DSH can't start with it either; begin each row with `- `",
                )
            )

    def holding(self, wanted: list[Row]) -> bytes:
        """Return the file's bytes with these rows, and the rest as it is."""
        return rewrite(self.data, self.name, wanted, keep_tags=True)

    def faults(self, state: State) -> list[Diagnostic]:
        """Say what keeps the plugin from loading, or lets DSH run without it."""
        return [*self._plugin_faults(state), *self._loop_faults()] or self._web_faults(state)

    def second_loops(self) -> list[Diagnostic]:
        """Find agent loops that obagent's row can't reach, since it goes by id."""
        message = "this row adds an agent loop that runs even if obagent's plugin fails to load"
        help = f"give it the id `{rows.LOOP_ID}`, or `inject: [{rows.SERVICE}]`"
        return [
            _fault(message, node.at, help)
            for node in self.nodes
            for new in rows.inserted(node.data)
            if rows.is_unguarded_loop(new) and new.get("id") != rows.LOOP_ID
        ]

    def _plugin_faults(self, state: State) -> list[Diagnostic]:
        if not (found := rows.composed_plugin(self.rows, rows.PLUGIN_ID)):
            return [_fault("the row that loads obagent's plugin is missing", Position(self.name))]
        plugin = {"disabled": False, **found}
        if plugin == {"disabled": False, **rows.plugin_row(state)}:
            return []
        at = next(
            node.at
            for node in reversed(self.nodes)
            if any(
                row.get("id") == rows.PLUGIN_ID for row in (node.data, *rows.inserted(node.data))
            )
        )
        verb = "disables" if plugin["disabled"] else "changes where or how DSH loads"
        return [_fault(f"this row {verb} obagent's plugin", at)]

    def _web_faults(self, state: State) -> list[Diagnostic]:
        if rows.composed_plugin(self.rows, rows.WEB_ID) == rows.web_row(state, self.rows):
            return []
        message = "the row that loads the dock and the role picker is missing or was changed"
        at = Position(self.name)
        return [Diagnostic(code="damaged-install", message=message, at=at, help=_REINSTALL)]

    def _loop_faults(self) -> list[Diagnostic]:
        effect = "DSH would run with no policy if the plugin failed to load"
        for node in reversed(self.nodes):
            replacements = (
                row for row in rows.inserted(node.data) if row.get("id") == rows.LOOP_ID
            )
            for row in [node.data] if rows.sets_loop_services(node.data) else replacements:
                if rows.SERVICE in rows.services(row):
                    return []
                message = f"this row leaves `{rows.SERVICE}` out of the agent loop's `inject`"
                return [_fault(f"{message}: {effect}", node.at)]
        return [_fault(f"obagent's `{rows.LOOP_ID}` row is missing: {effect}", Position(self.name))]


def _fault(message: str, at: Position, help: str = _REINSTALL) -> Diagnostic:
    return Diagnostic(code="not-enforced", message=message, at=at, help=help)
