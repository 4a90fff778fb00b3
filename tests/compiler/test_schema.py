"""The schema tells editors what the compiler does."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator
from msgspec import to_builtins

from obagent.pipeline.compiling import compile_policy
from obagent.policy.builtin import current_revision
from obagent.policy.inventory import vocabulary
from obagent.source.schema import load_schema
from support import HEADER, ROOT, errors, obagent, policy

BARE = """
gates: {one: {tools: [skill]}}
hubs: {one: {path: .}}
segments: {one: {text: {text: T.}}}
entries: {one: {when: W., persona: P.}}
checks: {one: {agent: main, can: [read]}}
"""


def stated_defaults(rule, root, path=()):
    if "default" in rule:
        yield path, rule["default"]
    if "$ref" in rule and path[0] != "entries":
        yield from stated_defaults(root["$defs"][rule["$ref"].rpartition("/")[2]], root, path)
    for key, below in rule.get("properties", {}).items():
        yield from stated_defaults(below, root, (*path, key))
    if isinstance(below := rule.get("additionalProperties"), dict):
        yield from stated_defaults(below, root, (*path, "one"))


def test_each_default_of_the_schema_is_the_models():
    typed = compile_policy(policy(BARE)).policy
    keys = {"gates", "hubs", "segments", "entries", "checks", "allowlists", "session", "authoring"}
    model = to_builtins({key: getattr(typed, key) for key in keys})
    model |= {"defaultsRevision": current_revision(), "host": {"inventory": vocabulary().inventory}}
    schema = load_schema("policy")
    defaults = [*stated_defaults(schema, schema)]

    assert len(defaults) > 25
    for path, default in defaults:
        value = model
        for step in path:
            value = value[step]
        assert default == (list(value) if isinstance(value, tuple) else value), path


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("gates: {g: {tools: [bahs]}}", "gates: {g: {tools: [bahs], ifPresent: true}}"),
        (
            "entries: {general: {denyTools: [deploy]}}",
            "host: {tools: [deploy]}\nentries: {general: {denyTools: [deploy]}}",
        ),
        (
            "allowlists: {capabilities: [files.read]}",
            "capabilities: {files.read: [read]}\nauthoring: {enabled: false, capabilities: [files.read]}",
        ),
        ("entries: {scout: {persona: P.}}", "entries: {general: {persona: P.}}"),
        (
            "entries: {general: {permission: full, capabilities: []}}",
            "entries: {general: {capabilities: []}}",
        ),
    ],
)
def test_an_editor_finds_what_the_compiler_would_and_no_more(wrong, right):
    editor = Draft202012Validator(json.loads(obagent("schema").stdout))

    for body, valid in ((wrong, False), (right, True)):
        assert editor.is_valid(yaml.safe_load(HEADER + body)) == valid == (errors(body) == [])


def test_an_editor_accepts_the_examples_and_completes_names():
    schema = json.loads(obagent("schema").stdout)

    for file in ROOT.glob("examples/**/*.yml"):
        Draft202012Validator(schema).validate(yaml.safe_load(file.read_text()))
    assert "web_fetch" in schema["$defs"]["toolPattern"]["examples"]
