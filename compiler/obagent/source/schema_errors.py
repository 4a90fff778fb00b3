"""Turns JSON Schema errors into diagnostics that speak of the file, not of the schema.

A schema may give `errorMessage` (what a value must be) to replace the mechanical wording,
and `mistakenFor` (the words that people type in place of a key).
"""

import re
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.source.node import KeyPath, Node

_TYPES = {
    "array": "a list",
    "boolean": "`true` or `false`",
    "integer": "a whole number",
    "number": "a number",
    "object": "a map",
    "string": "text",
}
_BOUNDS = {
    "minimum": "be at least {:,}",
    "maximum": "be at most {:,}",
    "minLength": "have at least {:,} characters",
    "maxLength": "have at most {:,} characters",
    "minItems": "have at least {:,} items",
    "maxItems": "have at most {:,} items",
    "minProperties": "have at least {:,} keys",
    "maxProperties": "have at most {:,} keys",
    "pattern": "match `{}`",
}
_LOOK_ALIKES = {
    "“”‘’": "replace the curly quotes by straight ones",
    "\xa0\u3000\u200b\ufeff": "replace the non-breaking or invisible space by a plain one",
    "，：、": "replace the full-width punctuation by `, ` or `: `",
}


def _pattern(_: object, pattern: str, value: object, __: object) -> Iterator[ValidationError]:
    # In JSON Schema, unlike in Python, `$` does not match before a final line feed.
    if isinstance(value, str) and not re.search(re.sub(r"\$$", r"\\Z", pattern), value):
        yield ValidationError(pattern)


_Validator: Any = validators.extend(Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]


def explain_errors(root: Node, schema: dict[str, Any]) -> Iterator[tuple[KeyPath, Diagnostic]]:
    """Yield each mistake with the path of the value that is wrong."""
    for error in _Validator(schema, registry=Registry()).iter_errors(root.data):
        path = tuple(error.absolute_path)
        node = root.nearest(*path)
        rule: Any = error.schema
        if "propertyNames" in error.absolute_schema_path:
            key = str(error.instance)
            message = f"`{key}` is not a valid name"
            help = _look_alike(key) or f"it must {_expectation(error)}"
            at = node.nearest(key).key_at
            yield (*path, key), Diagnostic(code="invalid-name", message=message, at=at, help=help)
        elif error.validator == "additionalProperties":
            for key in node.fields.keys() - rule["properties"].keys():
                yield (*path, key), _unknown_key(node.fields[key], path, rule["properties"])
        elif error.validator == "required":
            for key in sorted({*rule["required"]} - node.fields.keys()):
                yield path, _missing_key(node, path, key, rule.get("properties", {}).get(key, {}))
        else:
            yield path, _wrong_value(node, path, error)


def _name(path: KeyPath) -> str:
    if path and isinstance(path[-1], int):
        return f"an item of {_name(path[:-1])}"
    return f"`{path[-1]}`" if path else "this file"


def _look_alike(text: str) -> str:
    return next((help for signs, help in _LOOK_ALIKES.items() if {*signs} & {*text}), "")


def _unknown_key(node: Node, path: KeyPath, known: dict[str, Any]) -> Diagnostic:
    key = str((node.key or node).text)
    spacing = "put a space after the colon" if ":" in key else ""
    stray = "text that holds a comma needs quotes inside `{ }`" if " " in key else ""
    keys = f"the keys here are {listed(known, most=20)}"
    meant = [name for name, rule in known.items() if key.lower() in rule.get("mistakenFor", ())]
    synonym = f"did you mean {listed(meant, 'or')}?" if meant else ""
    return Diagnostic(
        code="unknown-key",
        message=f"`{key}` is not a key of {_name(path)}",
        at=node.key_at,
        help=_look_alike(key) or spacing or synonym or did_you_mean(key, known, stray or keys),
    )


def _missing_key(node: Node, path: KeyPath, key: str, rule: dict[str, Any]) -> Diagnostic:
    example = rule.get("const", rule.get("default"))
    return Diagnostic(
        code="missing-key",
        message=f"{_name(path)} needs the key `{key}`",
        at=node.key_at,
        help=f"add `{key}: {example}`"
        if example
        else f"add it. {rule.get('description', '')}".strip(),
    )


def _expectation(error: ValidationError) -> str:
    rule: Any = error.schema
    wanted: Any = error.validator_value
    match error.validator:
        case "type":
            kinds = [wanted] if isinstance(wanted, str) else wanted
            return "be " + " or ".join(_TYPES.get(kind, kind) for kind in kinds)
        case "enum" | "const":
            return "be " + listed(map(str, rule.get("enum", [wanted])), "or", most=20)
        case _ if "errorMessage" in rule:
            return str(rule["errorMessage"])
        case "minItems" | "minLength" | "minProperties" if wanted == 1:
            return "not be empty"
        case "uniqueItems":
            return "not repeat an item"
    return _BOUNDS.get(str(error.validator), "fit its schema").format(wanted)


def _wrong_value(node: Node, path: KeyPath, error: ValidationError) -> Diagnostic:
    rule: Any = error.schema
    if node.data is None:
        return Diagnostic(
            code="invalid-value",
            message=f"{_name(path)} is empty",
            at=node.key_at,
            help="give it a value (`[]` is a list of nothing), or remove it to get the default"
            if path
            else "write its content, or delete the file",
        )
    kind = "the text " if error.validator == "type" and isinstance(node.data, str) else ""
    found = f", not {kind}`{node.text[:60]}`" if node.text and node.text.strip() else ""
    return Diagnostic(
        code="invalid-value",
        message=f"{_name(path)} must {_expectation(error)}{found}",
        at=node.at,
        help=_advice(node, error) or rule.get("description") or "change the value",
    )


def _advice(node: Node, error: ValidationError) -> str:
    rule: Any = error.schema
    text, kinds = node.text or "", str(rule.get("type"))
    if not str(error.validator).endswith("Length") and (look_alike := _look_alike(text)):
        return look_alike
    if "enum" in rule:
        return did_you_mean(text, [str(choice) for choice in rule["enum"]])
    if error.validator != "type" or not text:
        return ""
    if "array" in kinds:
        return f"write `[{text[:60]}]`"
    if "string" in kinds:
        return "put it in quotes"
    if "boolean" in kinds:
        return "write `true` or `false`, without quotes; `yes`, `no`, `on` and `off` are text"
    return "write digits only, without quotes" if "integer" in kinds else ""
