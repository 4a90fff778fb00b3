"""The policy's schema for editors, which also finds the commonest mistakes as they are typed.

The compiler leaves those to its passes, which know the policy's own names and give better advice.
"""

import json
from typing import Any

from obagent.policy.builtin import built_in
from obagent.policy.inventory import built_in_capabilities, vocabulary
from obagent.source.schema import schema_text

Schema = dict[str, Any]

# Each list of names, by the section that has it. `*` is any key.
_TOOL_LISTS = (
    "gates.*.tools",
    "entries.*.denyTools",
    "entries.*.opens",
    "allowlists.readOnlyTools",
)
_CAPABILITY_LISTS = (
    "gates.*.capabilities",
    "entries.*.capabilities",
    "entries.*.approve",
    "allowlists.capabilities",
    "authoring.capabilities",
)


def editor_schema() -> str:
    schema = json.loads(schema_text("policy"))
    known = built_in_capabilities()
    tools, capabilities = sorted(vocabulary().tools), sorted([*known.ids, *known.toolless])
    for name, examples in (
        ("tool", tools),
        ("toolPattern", tools),
        ("claim", capabilities + tools),
    ):
        schema["$defs"][name]["examples"] = examples
    tool = {"anyOf": [{"enum": tools}, {"pattern": "^(mcp__|subagent_)|[*]$"}]}
    schema["allOf"] = [
        _unless_declared([("host", "tools"), ("host", "inventory")], _TOOL_LISTS, tool),
        _unless_declared([("capabilities",)], _CAPABILITY_LISTS, {"enum": capabilities}),
    ]
    schema["properties"]["entries"]["additionalProperties"]["not"] = {
        "required": ["permission", "capabilities"],
        "errorMessage": "keep one of `permission` and `capabilities`",
    }
    # A new entry needs `when`. One that overrides a built-in or a baseline's has it already.
    built = {"properties": dict.fromkeys(built_in("defaults").data["entries"], True)}
    new = {"additionalProperties": {"dependentRequired": {"persona": ["when"], "opens": ["when"]}}}
    schema["allOf"].append({"if": _has("extends"), "else": _at(["entries"], built | new)})
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


def _unless_declared(keys: list[tuple[str, ...]], lists: tuple[str, ...], name: Schema) -> Schema:
    """A file that declares names of its own, or inherits some, may use any."""
    each = []
    for place in lists:
        *parents, last = place.split(".")
        rule = {"if": _has("ifPresent"), "else": _at([last], {"items": name})}
        each.append(_at(parents, rule))
    return {
        "if": {"anyOf": [_has("extends"), *(_has(*key) for key in keys)]},
        "else": {"allOf": each},
    }


def _has(key: str, *below: str) -> Schema:
    return {"required": [key], **({"properties": {key: _has(*below)}} if below else {})}


def _at(path: list[str], rule: Schema) -> Schema:
    for key in reversed(path):
        rule = {"additionalProperties": rule} if key == "*" else {"properties": {key: rule}}
    return rule
