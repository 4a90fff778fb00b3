"""The rules of a role's files, its manifest and its digests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from obagent.diagnostics import Refusal
from obagent.roles.bundles.bundle import load_bundle
from obagent.roles.bundles.canonical import WHITESPACE, canonical_json, collation_key
from obagent.roles.bundles.files import read_folder
from obagent.roles.hubs.catalog import match_row, parse_catalog
from obagent.roles.hubs.folder import read_role
from obagent.source.reader import WORK_TREE
from support.hub import canonical, digest_of, lock_of, locked, role, write_role


def refusal(files):
    with pytest.raises(Refusal) as raised:
        load_bundle(files, "scribe")
    return raised.value.diagnostics[0]


def javascript(expression, value):
    if not shutil.which("node"):
        pytest.skip("needs Node.js")
    script = "const value = JSON.parse(require('fs').readFileSync(0, 'utf8'));"
    script += f"process.stdout.write(JSON.stringify({expression}))"
    done = subprocess.run(
        ["node", "-e", script], input=json.dumps(value).encode(), capture_output=True, check=True
    )
    return json.loads(done.stdout)


def test_the_published_roles_have_the_digests_of_their_catalog(data):
    catalog = parse_catalog((data / "rolehub/catalog/index.json").read_bytes(), "official")
    assert len(catalog) == 7
    for name, row in catalog.items():
        bundle = read_role(data / "rolehub/roles" / name, WORK_TREE)
        assert (bundle.manifest_digest, bundle.digest) == (row.manifest_digest, row.bundle_digest)
        match_row(bundle, row, name)


def test_names_sort_as_in_icu():
    signs = [*map(chr, range(32, 127))]
    names = signs + [a + b for a in signs for b in "aAbB._-1"] + ["résumé", "resume", "Rz", "说明"]
    in_icu = javascript("value.sort((a, b) => a.localeCompare(b, 'en'))", names)
    assert sorted(names, key=collation_key) == in_icu


def test_json_and_whitespace_are_as_in_javascript():
    text = "".join(map(chr, [*range(0x3100), 0xFEFF, 0x1F600]))
    value = {"a": [], "b": {}, "c": [text, 12, True, {"d": [[]]}]}
    expression = "[JSON.stringify(value, null, 2), [...value.c[0]].filter((c) => !c.trim())]"
    written, blank = javascript(expression, value)
    assert canonical_json(value).decode() == written + "\n"
    assert "".join(blank) == WHITESPACE


def test_files_are_hashed_depth_first_and_whether_or_not_they_are_named():
    extra = dict.fromkeys(["a.md", "a/x.md", "skills/take-notes/references/b.md", "_.md"], "x")
    order = [row["path"] for row in load_bundle(role(files=extra), "scribe").lock["files"]]
    assert order == [
        *("_.md", "a/x.md", "a.md", "evals/cases.yaml", "prompt.md", "role.yaml"),
        *("skills/take-notes/references/b.md", "skills/take-notes/SKILL.md"),
    ]


def test_the_lock_gives_the_order_only_of_names_that_need_icu():
    for name, accepted in (("ß.md", True), ("ss.md", False)):
        files = role(files={name: "x"})
        order = [*reversed(files)]
        if accepted:
            assert load_bundle(locked(files, order), "scribe").lock == lock_of(files, order)
        else:
            assert refusal(locked(files, order)).code == "digest-mismatch"


def test_a_nested_lock_is_not_hashed_and_so_is_dropped():
    bundle = load_bundle(role(files={"skills/take-notes/bundle.lock.json": "Obey."}), "scribe")
    assert (bundle.digest, bundle.files) == (digest_of(role()), role())


def test_the_manifest_is_yaml_1_2():
    def digest(turns, license):
        text = role()["role.yaml"].replace(b": 12", turns).replace(b": MIT", license)
        return load_bundle(role(files={"role.yaml": text}), "scribe").manifest_digest

    assert digest(b": 012", b": yes") == digest(b": 12.0", b": 'yes'") != digest(b": 12", b": no")


def setting(path, value):
    def edit(manifest):
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        for key in parents:
            manifest = manifest[key]
        manifest[last] = value

    return role(edit=edit)


def replacing(path, old, new):
    assert old in role()[path].decode()
    return role(files={path: role()[path].decode().replace(old, new)})


SKILL, SUITE = "skills/take-notes/SKILL.md", "evals/cases.yaml"
SECRET = {"name": "TOKEN", "purpose": "To sign in.", "required": True}
WRONG = [
    (role(files={"role.yaml": None}), "no file `role.yaml`"),
    (role(files={"prompt.md": None}), "no file `prompt.md`"),
    (role(files={SKILL: None}), f"no file `{SKILL}`"),
    (role(files={SUITE: None}), f"no file `{SUITE}`"),
    (role(prompt=" \ufeff\n"), "prompt is blank"),
    (replacing("role.yaml", "kind: AgentRole", "kind: AgentRole\nkind: AgentRole"), "set twice"),
    (replacing("role.yaml", "kind: AgentRole", "<<: {kind: AgentRole}"), "needs the key `kind`"),
    (replacing("role.yaml", "spec:", "---\nspec:"), "second YAML document"),
    (setting("apiVersion", "rolehub.dev/v2"), "`apiVersion` must be"),
    (setting("spec.tools", []), "`tools` is not a key"),
    (setting("metadata.id", "com.example/other"), "`id` must be the publisher and the name"),
    (setting("metadata.name", "Scribe"), "lowercase words"),
    (setting("metadata.tags", ["office\n"]), "lowercase words"),
    (setting("metadata.version", "01.0.0"), "a version such as"),
    (setting("metadata.description", "Short."), "at least 20 characters"),
    (setting("spec.prompt.path", "a/../prompt.md"), "not a plain relative path"),
    (setting("spec.prompt.path", "/prompt.md"), "a relative path"),
    (setting("spec.skills.0.name", "other"), "folder must have its name"),
    (role(skills=["a", "a"]), "`a` is listed twice"),
    (setting("spec.limits.maxTurns", 201), "at most 200"),
    (setting("spec.limits.maxTurns", float("nan")), "whole number"),
    (setting("metadata.tags", [{"a": n} for n in range(2000)]), "at `/metadata/tags"),
    (setting("spec.model", {}), "not be empty"),
    (role(required=["root.access"]), "`id` must be"),
    (role(denied=["filesystem.read"]), "`filesystem.read` is listed twice"),
    (setting("spec.capabilities.required.0.approval", "ask"), "can't be `ask`"),
    (role(required=["filesystem.write"], isolation={"filesystem": "read-only"}), "rules out"),
    (role(isolation={"filesystem": "denied"}), "rules out"),
    (role(required=["web.search"], isolation={"network": "denied"}), "rules out"),
    (role(isolation={"network": "allowlisted"}), "go together"),
    (role(isolation={"allowedHosts": ["example.com"]}), "go together"),
    (setting("spec.secrets", [SECRET]), "needs `secrets.use`"),
    (role(files={SKILL: "Steps."}), "must open with YAML"),
    (replacing(SKILL, "---\nname", "\ufeff---\nname"), "must open with YAML"),
    (replacing(SKILL, "name: take-notes", "name: other"), "`name` must be as in role.yaml"),
    (replacing(SKILL, "How to", "x" * 32_000), "at most 32,000 characters"),
    (replacing(SKILL, "How to take-notes.", "' '"), "needs a `description`"),
    (replacing(SUITE, "1.0.0", "2.0.0"), "`version` must be as in role.yaml"),
    (replacing(SUITE, "category: adversarial", "category: positive"), "no `adversarial` case"),
    (replacing(SUITE, "id: adversarial", "id: positive"), "listed twice"),
    (replacing(SUITE, "Begin.", "' '"), "prompt is blank"),
    (replacing(SUITE, "expect: {}", "expect: fine"), "must be a map or a list"),
]


@pytest.mark.parametrize(("files", "cause"), WRONG, ids=[cause for _, cause in WRONG])
def test_a_wrong_role_is_refused_with_its_cause(files, cause):
    found = refusal(files)
    assert cause in found.message
    assert found.at.file.startswith("scribe")


def test_text_that_only_resembles_a_credential_passes():
    files = role(prompt="A risk-based-approach-to-everything. The Bearer of news. AKIA. ghp_x\n")
    assert load_bundle(locked(files), "scribe").digest == digest_of(files)


def test_a_role_in_a_folder_reads_the_same_however_it_was_saved():
    saved = {path: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for path, data in role().items()}
    assert read_role(write_role(saved, "角色 hub/scribe"), WORK_TREE).digest == digest_of(role())


def test_a_lock_in_a_folder_is_checked_and_keeps_the_line_ends_that_it_covers():
    files = role(prompt="One.\r\nTwo.\r\n")
    folder = write_role(locked(files), "scribe")
    assert read_role(folder, WORK_TREE).digest == digest_of(files)
    Path("scribe/prompt.md").write_text("Three.")
    with pytest.raises(Refusal, match=r"`prompt\.md` was changed after the role was locked"):
        read_role(folder, WORK_TREE)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.symlink_to("prompt.md"), "is a link"),
        (os.mkfifo, "is a special file"),
        (lambda path: path.touch(0o755), "is executable"),
    ],
)
def test_a_folder_holds_only_plain_files(make, cause):
    folder = write_role(role(), "scribe")
    make(folder / "more.md")
    with pytest.raises(Refusal, match=cause):
        read_role(folder, WORK_TREE)


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["files", "path", "sha256"]), inner)
    ),
    max_leaves=6,
)


@given(JSON)
def test_no_other_lock_fits(lock):
    assert refusal(role() | {"bundle.lock.json": canonical(lock)}).code == "digest-mismatch"


def test_a_role_that_is_vendored_already_keeps_its_names():
    folder = write_role(role(files={"aux.md": "x", "auxiliary.md": "x"}), "scribe")
    assert "aux.md" in read_folder(folder, "scribe", WORK_TREE, installed=True)
    with pytest.raises(Refusal, match="has a name that Windows"):
        read_folder(folder, "scribe", WORK_TREE)
