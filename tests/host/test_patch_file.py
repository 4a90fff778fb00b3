"""Install and uninstall change only their own rows of the user's patch file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inline_snapshot import snapshot

from obagent.hosts.dsh import rows
from obagent.hosts.dsh.patch_file import PatchFile
from obagent.hosts.state import State
from support import obagent, policy, write
from support.host import append, codes, install

OWN_ROWS = """\
# Mine.
- id: tools   # 工具
  config:
    mode: !!js process.env.DSH_TOOLS_MODE

- {id: hmr, disabled: !!js "!ctx.get('x')"}
# The end.
"""
FILES = {
    "a comment and []": "# Your patch layer.\n[]\n",
    "rows": OWN_ROWS,
    "CRLF": OWN_ROWS.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + OWN_ROWS,
    "no final line end": "- id: hmr\n  disabled: true",
    "indented": "  - id: hmr\n    disabled: true\n",
    "document markers": "---\n- id: hmr\n  disabled: true\n...\n",
    "JSON": '[\n  {"id": "hmr", "disabled": true}\n]\n',
    "a text block last": "- id: system-prompt\n  config:\n    personaSuffix: |\n      Be brief.\n",
    "anchors": "- id: a\n  config: &shared {x: 1}\n- id: b\n  config: *shared\n",
    "own inject": "- id: agent-loop\n  inject: [timer]\n",
}


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_installing_twice_adds_one_set_of_rows_and_uninstalling_restores_each_byte(home, text):
    file = home / "cordis.patch.yml"
    home.mkdir()
    file.write_bytes(text.encode())
    before = PatchFile(file).rows

    install()
    once = file.read_bytes()
    install()

    assert file.read_bytes() == once
    *kept, loads, waits = PatchFile(file).rows
    assert (kept, loads["insert"][0]["id"]) == (before, "obagent")
    assert "obagentPolicy" in waits["inject"]
    assert obagent("host status").exit_code == 0
    assert obagent("host uninstall --yes").exit_code == 0
    assert file.read_bytes() == text.encode()


def test_the_rows(home):
    write(home / "cordis.patch.yml", "# Mine.\n- id: agent-loop\n  inject: [timer]\n")
    install()
    assert (home / "cordis.patch.yml").read_text().replace(str(home), "HOME") == snapshot("""\
# Mine.
- id: agent-loop
  inject: [timer]
- insert:
    - id: obagent
      name: HOME/obagent/plugin/index.mjs
      config:
        state: HOME/obagent
    - id: obagent-web
      name: HOME/obagent/plugin/web/host.mjs
- id: agent-loop
  inject:
    - timer
    - obagentPolicy
    - obagent (repair it with `obagent host install FILE`)
""")


def test_a_file_that_install_made_stays_a_list(home):
    install()
    obagent("host uninstall --yes")
    assert (home / "cordis.patch.yml").read_text() == "[]\n"


def test_rows_added_after_the_install_outlive_it(home):
    install()
    append(home / "cordis.patch.yml", OWN_ROWS)
    assert "Already installed" in install().stdout
    obagent("host uninstall --yes")
    assert (home / "cordis.patch.yml").read_text() == OWN_ROWS


def test_a_linked_file_stays_a_link(home, folder):
    kept = write(folder / "dotfiles" / "patch.yml", "[]\n")
    home.mkdir()
    (home / "cordis.patch.yml").symlink_to(kept)
    install()
    assert (home / "cordis.patch.yml").is_symlink()
    assert "obagentPolicy" in kept.read_text()


@pytest.mark.parametrize(
    ("text", "code"),
    [("id: hmr\n", "invalid-patch"), ("- hmr\n", "invalid-patch"), ("- [a\n", "yaml-syntax")],
)
def test_a_broken_file_is_left_alone(home, text, code):
    file = write(home / "cordis.patch.yml", text)
    result = obagent(["host", "install", policy()])
    assert (result.exit_code, codes(result)) == (1, [code])
    assert file.read_text() == text
    assert not (home / "obagent" / "installed.json").exists()


_services = st.lists(st.sampled_from(["timer", "llm", "obagentPolicy"]), unique=True)
_plugins = st.lists(
    st.sampled_from([{"id": "obagent"}, {"id": "obagent-web"}, {"id": "other"}]), min_size=1
)
_rows = st.lists(
    st.one_of(
        st.builds(lambda names: {"id": "agent-loop", "inject": names}, _services),
        st.builds(lambda names: {"id": "agent-loop", "inject": names, "config": {}}, _services),
        st.builds(lambda plugins: {"insert": plugins}, _plugins),
        st.sampled_from([{"id": id, "disabled": True} for id in ("obagent", "obagent-web", "hmr")]),
    )
)


@given(_rows)
def test_adding_the_rows_is_undone_by_removing_them_and_keeps_other_services(home, given_rows):
    state = State(home, host="dsh")
    added = rows.with_obagent(given_rows, state)
    assert rows.without_obagent(added) == rows.without_obagent(given_rows)
    assert rows.with_obagent(added, state) == added
    assert {*rows.loop_services(added)} >= {*rows.loop_services(given_rows), "obagentPolicy"}
