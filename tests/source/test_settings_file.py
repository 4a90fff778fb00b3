import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from obagent.diagnostics import Refusal
from obagent.hosts.settings_file import Add, Put, SettingsFile
from obagent.source import jsonc
from obagent.source.text import Source

PARTS = [
    Add(("hooks", "Before"), {"run": "/x/obagent/hook"}, "obagent/hook"),
    Add(("hooks", "After"), {"run": "/x/obagent/hook"}, "obagent/hook"),
    Put(("env", "OURS"), "é"),
]
gaps = st.sampled_from(["", " ", "\n", "\r\n\t", " // a, }\n", "/* ] */", "\n  // b\n  "])


def container(opener, closer, members):
    def write(members, gap, trailing):
        comma = "," if members and trailing else ""
        return opener + ",".join(members) + comma + gap + closer

    return st.builds(write, members, gaps, st.booleans())


def spaced(values):
    return st.tuples(gaps, values, gaps).map("".join)


def object_of(**fields):
    written = {key: spaced(value.map(f'"{key}": '.__add__)) for key, value in fields.items()}
    chosen = st.fixed_dictionaries({}, optional=written)
    return container("{", "}", chosen.flatmap(lambda found: st.permutations([*found.values()])))


scalars = st.sampled_from(['"http://x"', "1.50", "null", '"\\u00e9"'])
lists = container("[", "]", st.lists(spaced(scalars), max_size=2))
files = spaced(
    object_of(
        a=scalars, hooks=object_of(Before=lists, b=lists), env=object_of(OURS=scalars, c=scalars)
    )
)


def settings(**options):
    return SettingsFile(Path("settings.json"), Path("memo.json"), **options)


def apply(files):
    for path, data in files.items():
        path.unlink() if data is None else path.write_bytes(data)


@given(st.sampled_from(["", "\ufeff"]), files | st.sampled_from(["", "\n"]))
def test_putting_in_and_taking_out_restores_every_byte(mark, text):
    Path("settings.json").write_bytes(before := (mark + text).encode())
    theirs = settings().root.data
    apply(settings().with_parts(PARTS))
    after = settings()
    assert not after.lacking(PARTS)
    assert after.root.data.get("a") == theirs.get("a")
    assert after.root.data["hooks"]["Before"][:-1] == theirs.get("hooks", {}).get("Before", [])
    comments = re.compile(r"// [ab][^\r\n]*|/\*.*?\*/")
    assert comments.findall(after.root.source.text) == comments.findall(text)
    assert not after.with_parts(PARTS)
    apply(settings().without_parts(PARTS))
    assert Path("settings.json").read_bytes() == before


def test_a_file_that_was_not_there_goes_again():
    apply(settings().with_parts(PARTS))
    assert json.loads(Path("settings.json").read_text())["env"] == {"OURS": "é"}
    apply(settings().without_parts(PARTS))
    assert not [*Path().iterdir()]


def test_what_the_user_added_since_stays():
    apply(settings().with_parts(PARTS))
    data = settings().root.data
    data["hooks"]["Before"].append("mine")
    Path("settings.json").write_text(json.dumps({"model": "x", **data}))
    apply(settings().without_parts(PARTS))
    assert settings(strict=True).root.data == {"model": "x", "hooks": {"Before": ["mine"]}}


def test_an_item_of_another_release_is_replaced():
    Path("settings.json").write_text('{"hooks": {"Before": ["old obagent/hook", "mine"]}}')
    apply(settings().with_parts(PARTS))
    assert settings().root.data["hooks"]["Before"] == ["mine", PARTS[0].value]


@given(
    st.recursive(
        st.none() | st.integers() | st.text(), lambda v: st.lists(v) | st.dictionaries(st.text(), v)
    )
)
def test_json_reads_as_the_standard_library_reads_it(data):
    assert jsonc.parse(Source("x", json.dumps(data, indent=1)), strict=True).data == data


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('{\n// note\n"a": 1}', 2, "comments"),
        ('{\n"a": 1,\n}', 2, "trailing comma"),
        ('{"a": 1,\n"a": 2}', 2, "twice"),
        ('{"a": 1\n"b": 2}', 2, "expected `,`"),
        ('{"a":\n"C:\\dir"}', 2, "expected a value"),
        ("{}\n{}", 2, "the end"),
        ("\n[]", 2, "an object"),
        ('{"hooks":\n{"Before": {}}}', 2, "a list"),
        ('{"a": ' + "[" * 9999, 1, "nesting"),
    ],
    ids=range(9),
)
def test_a_wrong_file_is_refused_at_its_line_and_left_alone(text, line, words):
    Path("settings.json").write_text(text)
    with pytest.raises(Refusal, match=rf"settings.json:{line}: .*{words}"):
        settings(strict=True).with_parts(PARTS)
    assert Path("settings.json").read_text() == text
