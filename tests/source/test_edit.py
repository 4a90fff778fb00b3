import copy
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.diagnostics import Refusal
from obagent.diagnostics.wording import visible
from obagent.source.edit import rewrite
from obagent.source.edit.matching import same
from obagent.source.node import Tagged
from obagent.source.text import decode
from obagent.source.yaml import parse_yaml


def read(data):
    return parse_yaml(decode("f.yml", data), keep_tags=True).data


# Each edit is asked for by the value of its expected text.
EDITS = {
    "a value": ("a:   1  # one\nb: '2'\n", "a:   3  # one\nb: '2'\n"),
    "quotes stay": ("a: 'b'\nc: [\"d\", 'e']\n", "a: 'it''s'\nc: [\"f\", 'g']\n"),
    "quotes that can't hold it": ("a: 'b'\nc: 'd'\n", 'a: "\\u200B"\nc: 1\n'),
    "blank lines with tabs": (
        "a: |\n  \tx\n\t\nb:\n\t\n  c: 1\n",
        "a: |\n  \tx\n\t\nb:\n\t\n  c: 2\n",
    ),
    "true is not 1": ("a: 1\n", "a: true\n"),
    "an absent value": ("a:  # none\nb: 2\n", "a: 1  # none\nb: 2\n"),
    "a key goes, its neighbours stay": (
        "a: 1\nb:\n  c: 2  # gone\n\n# about d\nd: 3\n",
        "a: 1\n\n# about d\nd: 3\n",
    ),
    "a key is added in the file's indentation": (
        "a:\n    b: 1\n    # c: 2\n\n# end\n",
        "a:\n    b: 1\n    # c: 2\nd:\n    e:\n        f: [x, z]\n\n# end\n",
    ),
    "a key is added in front": ("# top\nb: 1\n", "# top\na: 0\nb: 1\n"),
    "the last key goes": ("a:  # why\n  # one\n  b: 1\nc: 2\n", "a: {}  # why\n  # one\nc: 2\n"),
    "every key is another": ("a:\n  b: 1\n  # note\n", "a:\n  c: 1\n  # note\n"),
    "an empty map is filled": ("a: {}  # why\nb: 1\n", "a:  # why\n  c: 2\nb: 1\n"),
    "text of several lines": ("a: x  # why\nb: 1\n", "a: |  # why\n  one\n\n  two\nb: 1\n"),
    "a block of text": ("a: |  # why\n  one\n\nb: 1\n", "a: two  # why\n\nb: 1\n"),
    "a block would swallow a comment": ("a: x\n    # why\n", 'a: "1\\n2"\n    # why\n'),
    "a block would swallow the next comment": (
        "a: |\n  x\nb: 1\n  # why\n",
        'a: "x\\n"\n  # why\n',
    ),
    "items": ("- a  # 1\n- b  # 2\n- c  # 3\n", "- z\n- a  # 1\n- c  # 3\n- d\n"),
    "a list level with its key": ("a:\n- b\nc: 1\n", "a:\n- b\n- d: 1\n  e:\n  - f: 2\nc: 1\n"),
    "a row is known by its first field": (
        "- id: a\n  v: 1\n- id: b  # mine\n  v: 1\n",
        "- id: b  # mine\n  v: 2\n",
    ),
    "the key beside a dash": ("- a: 1\n  b: 2\n", "- b: 2\n"),
    "the key beside a dash, above a comment": ("- a: 1\n  # b\n  b: 2\n", "-\n  # b\n  b: 2\n"),
    "flow, the first": ("a: [b, 'c', d]\n", "a: ['c', d]\n"),
    "flow, the last two": ("a: [ 'b', c, d ]\n", "a: [ 'b' ]\n"),
    "flow, added": ("a: {b: '1'}  # x\n", "a: {z: 0, b: '1', c: [d, \"e,f\"]}  # x\n"),
    "flow, a line each": (
        "a: [\n  b,  # 1\n  c,  # 2\n  d  # 3\n]\n",
        "a: [\n  b,  # 1\n  d,  # 3\n  e\n]\n",
    ),
    "a file with an empty list": ("# mine\n[]\n", "# mine\n- id: a\n"),
    "the last row of a file": ("# mine\n- id: a\n# end\n", "# mine\n[]\n# end\n"),
    "a file of comments": ("# mine\n", "# mine\na: 1\n"),
    "an empty document": ("---\n", "---\na: 1\n"),
    "a new file": ("", 'a: "no"\nb: "1.10"\nc: 中文\nd: "中\\u200B文"\ne: []\nf: null\n'),
    "markers": ("---\na: 1\n...\n", "---\na: 1\nb: 2\n...\n"),
    "no final line end": ("a: 1", "a: 1\nb: 2"),
    "tags": ("- a: !!js  x + 1\n  b: 1\n", "- a: !!js  x + 1\n  b: 2\n- c\n"),
    "an alias follows its anchor": ("a: &x {b: 1}\nc: *x\n", "a: &x {b: 2}\nc: *x\n"),
    "an alias is left behind": ("a: &x {b: 1}\nc: *x\n", "a: &x {b: 2}\nc:\n  b: 1\n"),
    "an anchor goes": ("a: &x [b]\nc: *x  # why\n", "c: [b]  # why\n"),
    "a merged key is overridden": (
        "a: &x {b: 1, c: 1}\nd:\n  <<: *x\n",
        "a: &x {b: 1, c: 1}\nd:\n  <<: *x\n  b: 2\n",
    ),
    "a merged key goes": (
        "a: &x {b: 1, c: 1}\nd:\n  <<: *x\n  e: 1  # own\n",
        "a: &x {b: 1, c: 1}\nd:\n  c: 1\n  e: 1  # own\n",
    ),
}


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize("case", EDITS)
def test_only_what_differs_changes(case, mark, line_end):
    if "\n" not in EDITS[case][0]:
        line_end = "\n"
    old, new = ((mark + text.replace("\n", line_end)).encode() for text in EDITS[case])
    assert rewrite(old, "f.yml", read(new), keep_tags=True).decode() == new.decode()


def test_a_key_is_renamed_in_place():
    old = b"e:\n  old:  # mine\n    v: 1.10\n    w: 1\n  z: {old: 1}\n"
    wanted = {"e": {"z": {"new": 1}, "new": {"v": 1.1, "w": 2}}}
    renamed = {("e", "old"): "new", ("e", "z", "old"): "new"}
    new = rewrite(old, "f.yml", wanted, renamed=renamed)
    assert new == b"e:\n  new:  # mine\n    v: 1.10\n    w: 2\n  z: {new: 1}\n"


def test_a_renamed_key_keeps_its_quotes():
    assert rewrite(b"'a': 1\n", "f.yml", {"b": 1}, renamed={("a",): "b"}) == b"'b': 1\n"


def test_a_key_that_gives_way_leaves_its_comments():
    old = b"e:\n  a:  # one\n    v: '# no'  # two\n  b: 2\n"
    new = rewrite(old, "f.yml", {"e": {"b": 2}}, renamed={("e", "a"): "b"})
    assert new == b"e:\n  # one\n  # two\n  b: 2\n"


def test_a_key_renamed_to_one_that_exists_gives_way():
    new = rewrite(b"a: 1\nb: 2  # mine\n", "f.yml", {"b": 2}, renamed={("a",): "b"})
    assert new == b"b: 2  # mine\n"


@pytest.mark.parametrize(
    ("old", "wanted"),
    [
        (b"a: &x 1\nb: !!js [*x]\n", {"b": Tagged("!!js", "")}),
        (b"a: &x !!js [1]\nb: *x\n", {"b": Tagged("!!js", "")}),
        (b"a: 1\n", {"a": "\ud800"}),
    ],
)
def test_what_cannot_be_written_is_refused(old, wanted):
    with pytest.raises(Refusal, match="can't be edited"):
        rewrite(old, "f.yml", wanted, keep_tags=True)


KEYS = st.sampled_from(["a", "b", "c", "d", "<<", "1", "中", "a b", "x: y", ""])
TEXT = st.text("ab \n\t#:-,[]{}'\"\\|>&*!?%@`0.中😀\u200b\r\x85", max_size=8) | st.text(max_size=4)
SCALARS = st.none() | st.booleans() | st.integers(-2, 2) | st.floats() | TEXT
VALUES = st.recursive(
    SCALARS | st.sampled_from(["one\ntwo\n", "one\n  two", "word"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)
WRITTEN = [
    *(text for pair in EDITS.values() for text in pair),
    "? a\n? b\n: - c\n  - - d\n    - e\nf: [g: 1, {h, i: }, j]\n",
    "a: &x\n  b: &y |\n    t\n\n  c: &z\n  - *y\n  -\n&k d: {<<: [*x, &w {e: 1}], f: *z}\ng: {*k : *w}",
    "--- {a: 1,\n  b: [c\n  , d,], # x\n  e: f\n   g}\n",
    "  - a: >+\n      t\n\n    b: !!str\n  -   - 1\n      - 'x\n        y'\n  - &x\n  - |\n   t",
]


@st.composite
def changed(draw, value):
    """Return a value that is much like `value`."""
    choice = draw(st.integers(0, 9))
    if choice == 9:
        return draw(VALUES)
    if not isinstance(value, dict | list):
        return value
    items = [*value.items()] if isinstance(value, dict) else [*enumerate(value)]
    items = [(key, draw(changed(item))) for key, item in items if draw(st.integers(0, 4)) < 4]
    for _ in range(choice // 4):
        items.insert(draw(st.integers(0, len(items))), (draw(KEYS), draw(VALUES)))
    return dict(items) if isinstance(value, dict) else [item for _, item in items]


@st.composite
def dumped(draw):
    shared = draw(VALUES)
    value = {"a": shared, "b": draw(VALUES), "c": [shared, copy.deepcopy(shared)]}
    flow, indent = draw(st.sampled_from([True, False, None])), draw(st.sampled_from([2, 4]))
    return yaml.safe_dump(value, default_flow_style=flow, indent=indent, width=30)


@settings(max_examples=400)
@given(st.sampled_from(WRITTEN) | dumped(), st.sampled_from(["\n", "\r\n"]), st.data())
def test_any_file_can_be_made_to_say_anything(text, line_end, data):
    old = text.replace("\n", line_end).encode()
    wanted = data.draw(changed(read(old)))
    new = rewrite(old, "f.yml", wanted, keep_tags=True)
    assert same(read(new), wanted)
    assert visible(new.decode(), keep="\r\n\t") == new.decode()
    if b"\r\n" in old:
        assert not re.search(rb"(?<!\r)\n", new)


@given(st.dictionaries(KEYS, VALUES, min_size=1), st.data())
def test_the_lines_of_other_keys_keep_their_bytes(value, data):
    pieces = {key: rewrite(b"", "f.yml", {key: item}) for key, item in value.items()}
    old = b"".join(b"\n# note\n" + piece for piece in pieces.values())
    key = data.draw(KEYS)
    wanted = {name: item for name, item in value.items() if name != key}
    if data.draw(st.booleans()):
        wanted[key] = data.draw(changed(value.get(key)))
    new = rewrite(old, "f.yml", wanted)
    assert new.count(b"\n# note\n") == len(value)
    assert all(piece in new for name, piece in pieces.items() if name != key)
