import os
import shutil
from pathlib import Path

import pytest

from obagent import load_plan
from obagent.pipeline.plans import plan_of
from obagent.source.git import GitRevision
from support import compiled, diagnostics, errors, git, obagent, policy, write

POLICY = "service/policy.yml"


def publish(most, tag="v1"):
    policy(f"extends: [common.yml]\nauthoring: {{maxEntries: {most}}}", "org/agents/baseline.yml")
    git("add", ".", cwd="org")
    git("commit", "-m", "Set the quota", cwd="org")
    git("tag", "--force", tag, cwd="org")
    return git("rev-parse", "HEAD", cwd="org").strip()


def extends(ref="v1", file="agents/baseline.yml"):
    return f"extends: [{{git: '{Path('org').absolute().as_uri()}', ref: {ref}, file: {file}}}]\n"


def vendored():
    files = (path for path in Path("service/.obagent/baselines").rglob("*") if path.is_file())
    return sorted(path.name for path in files)


@pytest.fixture(autouse=True)
def commit():
    git("init", "org")
    git("init", "service")
    write("org/rules.md", "Be kind.\n")
    write("org/unrelated.md", "Not named.")
    policy("segments: {rules: {text: {file: ../rules.md}}}", "org/agents/common.yml")
    return publish(4)


def test_it_is_vendored_with_the_files_that_it_names(commit):
    plan = compiled(extends(), POLICY)
    assert (plan.authoring.max_entries, plan.segments["rules"].text.render()) == (4, "Be kind.\n")
    assert {baseline.commit for baseline in plan.baselines.values()} == {commit}
    assert vendored() == [
        ".gitattributes",
        ".gitignore",
        "baseline.yml",
        "common.yml",
        "pin.json",
        "rules.md",
    ]
    assert errors(extends() + "authoring: {maxEntries: 9}", POLICY) == [("exceeds-baseline", 4)]


def test_a_clone_with_other_line_ends_needs_no_network():
    plan = compiled(extends(), POLICY)
    git("add", ".", cwd="service")
    git("commit", "-m", "Add the policy", cwd="service")
    shutil.rmtree("org")
    git("-c", "core.autocrlf=true", "clone", "service", "clone")
    assert b"\r\n" in Path("clone/policy.plan.json").read_bytes()
    assert obagent("compile clone/policy.yml --check --offline").exit_code == 0
    shutil.rmtree("service/.obagent")
    assert plan_of(Path(POLICY), GitRevision.of(Path(POLICY), "HEAD")) == plan


def test_only_update_or_a_new_ref_moves_the_pin(monkeypatch):
    compiled(extends(), POLICY)
    publish(2)
    assert compiled(extends(), POLICY).authoring.max_entries == 4
    with monkeypatch.context() as inside:
        inside.chdir("service")
        assert obagent("update org").exit_code == 0
    assert load_plan("service/policy.plan.json").authoring.max_entries == 2
    publish(1, "v2")
    for flag in ("--check", "--offline"):
        assert [row["code"] for row in diagnostics(policy(extends("v2"), POLICY), flag)] == [
            "not-vendored"
        ]
    assert compiled(extends("v2"), POLICY).authoring.max_entries == 1


def test_a_ref_may_be_a_commit(commit):
    publish(2)
    assert compiled(extends(f"'{commit}'"), POLICY).authoring.max_entries == 4


def test_an_edited_copy_is_refused():
    compiled(extends(), POLICY)
    next(Path("service").rglob("rules.md")).write_text("Be bold.")
    assert [row["code"] for row in diagnostics(POLICY)] == ["digest-mismatch"]


def test_a_failed_compile_vendors_nothing():
    assert errors(extends() + "gate: {}", POLICY) == [("unknown-key", 4)]
    assert errors(extends(file="gone.yml"), POLICY) == [("unreadable-file", 3)]
    assert not Path("service/.obagent").exists()


@pytest.mark.parametrize("name", ["../../../../../secret.md", "link.md"])
def test_it_cannot_name_the_files_of_whoever_extends_it(name):
    write("service/secret.md", "Secret.")
    os.symlink(Path("service/secret.md").absolute(), "org/agents/link.md")
    policy(f"segments: {{rules: {{text: {{file: {name}}}}}}}", "org/agents/common.yml")
    publish(3)
    assert [code for code, _ in errors(extends(), POLICY)] == ["outside-project"]


def test_what_cannot_be_fetched_is_a_broken_environment():
    result = obagent(["compile", policy(extends("v9"), POLICY)])
    assert result.exit_code == 2
    assert "can't fetch `v9`" in result.stderr


def test_credentials_stay_out_of_the_plan():
    body = "extends: [{git: 'https://me:token@localhost/org', ref: v1, file: b.yml}]"
    assert errors(body, POLICY) == [("invalid-value", 3)]


def test_a_path_is_followed_from_the_file_that_names_it():
    for folder, tool in (("service/x", "web_search"), ("service/y", "skill")):
        policy(f"gates: {{no_{tool}: {{tools: [{tool}]}}}}", f"{folder}/plat/b.yml")
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Add"], ["tag", "v1"]):
            git(*arguments, cwd=f"{folder}/plat")
        policy("extends: [{git: plat, ref: v1, file: b.yml}]", f"{folder}/base.yml")
    plan = compiled("extends: [x/base.yml, y/base.yml]", POLICY)
    assert {"no_web_search", "no_skill"} <= plan.deny.keys()

    policy("extends: [{git: ../../service/x/plat, ref: v1, file: b.yml}]", "org/agents/common.yml")
    publish(3, "v2")
    assert "no_web_search" in compiled(extends("v2"), POLICY).deny


def test_under_a_git_that_distrusts_bare_repositories():
    git("config", "--global", "safe.bareRepository", "explicit")
    assert compiled(extends(), POLICY).authoring.max_entries == 4


@pytest.mark.parametrize("default", ["sha1", "sha256"])
def test_either_kind_of_object_id(default, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)
    assert compiled(extends(), POLICY).authoring.max_entries == 4
    shutil.rmtree("org/.git")
    git("init", "--object-format=sha256", "org")
    commit = publish(2, "v2")
    for ref in ("v2", f"'{commit}'"):
        assert {each.commit for each in compiled(extends(ref), POLICY).baselines.values()} == {
            commit
        }


@pytest.mark.parametrize("tag", ["版本-1", "é=1,(2)"])
def test_a_tag_may_have_any_name_that_git_allows(tag):
    publish(2, tag)
    assert compiled(extends(f"'{tag}'"), POLICY).authoring.max_entries == 2


@pytest.mark.parametrize("ref", ["--upload-pack=x", "+v1", "v1:refs/heads/x", "v*", "a b", "^v1"])
def test_a_ref_is_no_option_or_refspec(ref):
    assert errors(extends(f"'{ref}'"), POLICY) == [("invalid-value", 3)]


def test_the_projects_ignore_rules_leave_nothing_out():
    write("service/.gitignore", "*.json\n*.md\nagents/\n!*.plan.json\n")
    compiled(extends(), POLICY)
    git("add", ".", cwd="service")
    git("commit", "-m", "Add the policy", cwd="service")
    git("clone", "service", "clone")
    assert obagent("compile clone/policy.yml --check").exit_code == 0


def test_a_warning_of_ssh_does_not_hide_the_cause(monkeypatch):
    said = "Warning: Permanently added a key.\\ngit@localhost: Permission denied (publickey).\\n"
    monkeypatch.setenv("GIT_SSH_COMMAND", f"printf '{said}' >&2; exit 255; :")
    body = "extends: [{git: 'ssh://git@localhost/org', ref: v1, file: b.yml}]"
    assert "Permission denied" in obagent(["compile", policy(body)]).stderr
