"""Tabs that YAML allows, though libyaml does not."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from obagent.diagnostics import Refusal
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml


def read(text):
    return parse_yaml(Source("f.yml", text))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a:\n\t\n  b: 1\n \t \nc: 2\n\t", {"a": {"b": 1}, "c": 2}),
        ("a: 1\n\t# why\nb: [2,\n\t# why\n\t3]\n", {"a": 1, "b": [2, 3]}),
        ("a: |\n  \tx\n  y\nb: 1\n", {"a": "\tx\ny\n", "b": 1}),
        ("a: &x >-  # why\n\n  \tx\n  y\n  z\n", {"a": "\n\tx\ny z"}),
        ("a: |\n  \t\nb: 1\n", {"a": "\t\n", "b": 1}),
        ("- |+\n  x\n\t\n  \t\n  \t# y\n\t\n- 1\n", ["x\n\n\t\n\t# y\n\n", 1]),
        ("\t\na: |2\n   x\n  \t\n", {"a": " x\n\t\n"}),
        ("\t\na: 'x |\n  \ty\n  \t# z\n  \t\n  w'\n", {"a": "x | y # z\nw"}),
        ("a: x\n\t\n  y\n", {"a": "x\ny"}),
    ],
)
def test_it_reads_as_yaml_says(text, value, line_end):
    assert read(text.replace("\n", line_end)).data == value


def test_places_stay_right():
    assert read("\t\na: |\n  \tx\n\t\t\nb: 1\n").fields["b"].at.line == 5


@pytest.mark.parametrize(
    "text", ["\t\na:\n\tb: 1\n", "\t\na:  # |\n  \tb: 1\n", "\t\na: |\n  x\n\ty\n"]
)
def test_a_tab_still_cannot_indent(text):
    with pytest.raises(Refusal, match="indent with spaces"):
        read(text)


@given(
    st.sampled_from(["|", ">", "|-", ">+"]),
    st.lists(st.text("\t\t a#|", max_size=4).filter(lambda line: line[:1] != " "), min_size=1),
)
def test_a_block_reads_as_in_pure_pyyaml(header, lines):
    text = f"a: {header}\n" + "".join(f"  {line}\n" for line in lines) + "b: 1\n"
    assert read("\t\n" + text).data == yaml.load(text, yaml.SafeLoader)
