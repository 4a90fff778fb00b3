"""Our readers against their references, and against input that is simply wrong."""

import io
import json
import re

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from obagent.diagnostics.text import render_text
from obagent.pipeline.compiling import compile_policy
from obagent.source.schema import conforms, load_schema
from obagent.source.schema_errors import explain_errors
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml
from support import write
from support.strategies import policies

texts = st.text("ab -:#'\"\n\t{}[],&*!|>%中😀\\", max_size=12)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=12
)


def walk(node):
    yield node
    for child in (*node.items, *node.fields.values()):
        yield from walk(child)


@given(
    values,
    st.sampled_from([True, False]),
    st.sampled_from([20, 200]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_yaml_reader_agrees_with_ruamel(value, flow, width, newline):
    reference = YAML(typ="safe", pure=True)
    reference.default_flow_style, reference.width = flow, width
    reference.dump({"first": value, "again": value}, stream := io.StringIO())
    text = stream.getvalue().replace("\n", newline)
    # libyaml refuses unquoted text that starts with `:` or `?` inside `{ }` or `[ ]`.
    assume(not (flow and re.search(r"[\s\[{][:?]\S", text)))
    root = parse_yaml(Source("file", text))
    assert root.data == reference.load(text)
    for node in walk(root):
        if node.text and node.text.isalnum():
            line = text.split(newline)[node.at.line - 1]
            assert line[node.at.column - 1 :].lstrip("'\"").startswith(node.text)


@given(
    st.from_regex(
        r"[-+]?(0[xo])?[0-9a-f.]{1,4}([eE][-+]?[0-9])?|yes|No|on|~|Null|TRUE|-?\.inf",
        fullmatch=True,
    )
)
def test_plain_scalars_are_typed_as_yaml_1_2_says(word):
    ours = parse_yaml(Source("file", f"a: {word}")).data["a"]
    # ruamel.yaml also reads 0b1 and -0x1, and misses .5e1; the core schema does the opposite.
    if not word.lstrip("+-").startswith(("0b", ".")) and not (
        word[0] in "+-" and word[2:3] in ("x", "o")
    ):
        theirs = YAML(typ="safe", pure=True).load(f"a: {word}")["a"]
        assert (ours, type(ours)) == (theirs, type(theirs))


@st.composite
def spoiled(draw):
    """A policy with one value replaced, or one key added, anywhere in it."""
    root = parent = json.loads(json.dumps(draw(policies)))
    key = draw(st.sampled_from([*parent]))
    while isinstance(parent[key], dict | list) and parent[key] and draw(st.integers(0, 4)):
        parent = parent[key]
        key = draw(st.sampled_from([*parent] if isinstance(parent, dict) else range(len(parent))))
    if isinstance(parent, dict) and draw(st.booleans()):
        key = draw(
            texts | st.sampled_from(["vars", "extends", "hubs", "checks", "role", "opens", "file"])
        )
    parent[key] = draw(
        values | st.sampled_from([1.0, 5.0, 10**30, "bash\n", "a/b\n", ["read\n"], "{{ a"])
    )
    return json.dumps(root, ensure_ascii=False).replace("Infinity", ".inf")


@settings(max_examples=200)
@given(spoiled())
def test_the_two_schema_validators_agree(text):
    root = parse_yaml(Source("file", text))
    assert conforms(root.data, "policy") == (not [*explain_errors(root, load_schema("policy"))])


@settings(max_examples=300)
@given(spoiled())
def test_any_policy_gives_a_plan_or_an_error_with_a_place_and_advice(text):
    result = compile_policy(write("policy.yml", text))
    errors = [found for found in result.diagnostics if found.severity == "error"]
    assert (result.plan is None) == bool(errors)
    assert all(found.at.file == "policy.yml" and found.help for found in errors), render_text(
        errors
    )
