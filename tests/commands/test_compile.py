import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from obagent import Refusal, load_plan
from obagent.plan.schema import plan_schema
from obagent.source.schema import load_schema
from support import ROOT, compiled, diagnostics, git, obagent, policy, write

PLAN = Path("policy.plan.json")


@pytest.mark.parametrize("flags", ["", "--check", "--format json", "--check --format json"])
def test_one_bad_policy_fails_the_run_and_keeps_its_old_plan(flags):
    compiled(path="bad.yml")
    compiled(path="good.yml")
    before = Path("bad.plan.json").read_bytes()
    policy("gate: {}", "bad.yml")
    result = obagent(f"compile bad.yml good.yml {flags}")
    assert result.exit_code == 1
    assert Path("bad.plan.json").read_bytes() == before
    if "json" in flags:
        [found] = json.loads(result.stdout)["diagnostics"]
        assert [*found] == [
            "code",
            "severity",
            "message",
            "file",
            "line",
            "column",
            "help",
            "related",
        ]
    else:
        assert "good.plan.json is current" in result.stdout


def test_check_tells_whether_the_plan_is_current_and_writes_nothing():
    assert [row["code"] for row in diagnostics(policy(), "--check")] == ["stale-plan"]
    assert not PLAN.exists()
    compiled()
    assert diagnostics("policy.yml", "--check") == []
    assert [row["code"] for row in diagnostics(policy("session: {locked: true}"), "--check")] == [
        "stale-plan"
    ]
    assert not load_plan(PLAN).session.locked


def test_an_unchanged_plan_is_left_alone():
    compiled()
    os.utime(PLAN, (0, 0))
    compiled("# Only a comment.")
    assert PLAN.stat().st_mtime == 0


def test_the_bytes_do_not_depend_on_the_folder(monkeypatch):
    shutil.copytree(ROOT / "examples/organisation", "项目 one")
    assert obagent(["compile", "项目 one/policy.yml", "-o", "out/a.json"]).exit_code == 0
    monkeypatch.chdir("项目 one/prompts")
    assert obagent("compile ../policy.yml -o ../../out/b.json").exit_code == 0
    assert Path("../../out/a.json").read_bytes() == Path("../../out/b.json").read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "compile gone.yml",
        "compile policy.yml policy.yaml",
        "compile policy.yml org.yml -o x.json",
        "compile -o org.yml",
        "compile -o policy.yml/x",
    ],
)
def test_wrong_usage_is_status_2_and_loses_nothing(command):
    files = [policy("extends: [org.yml]"), policy(path="org.yml"), policy(path="policy.yaml")]
    before = [file.read_bytes() for file in files]
    assert obagent(command).exit_code == 2
    assert [file.read_bytes() for file in files] == before


def test_a_plan_that_is_a_symlink_is_not_followed():
    target = write("elsewhere", "Mine.")
    PLAN.symlink_to(target)
    assert obagent(["compile", policy()]).exit_code == 2
    assert target.read_text() == "Mine."


def test_branches_that_edit_neighbouring_entries_merge_cleanly():
    def commit(first, second):
        compiled(f"entries:\n  aa:\n    {first}\n    when: a\n  ab:\n    when: b\n    {second}\n")
        git("add", ".")
        git("commit", "-m", "Edit")

    git("init")
    commit("persona: A.", "persona: B.")
    git("checkout", "-b", "other")
    commit("persona: A.\n    permission: full\n    selected: true", "persona: B.")
    git("checkout", "main")
    commit("persona: A.", "persona: New.\n    modes: [continuable]\n    selected: true")
    git("merge", "other")
    assert obagent("compile --check").exit_code == 0
    assert {"aa", "ab"} < {*load_plan(PLAN).view().selected}


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (b'"git_read",\n          "glob"', b'"bash",\n          "glob"', "digest-mismatch"),
        (b'"agents_control": {', b'"agents_kontrol": {', "invalid-plan"),
        (b'"code_review": {', b'"main": {', "invalid-plan"),
        (b"obagent.plan/2", b"obagent.plan/3", "unknown-format"),
        (b'  "deny": {', b'<<<<<<< HEAD\n  "deny": {', "merge-conflict"),
        (b'"locked": false', b'"locked": "no"', "invalid-plan"),
        (b'"locked": false', b'"locked": false, "open": true', "invalid-plan"),
        (b'"hubs": {', b'"hubs": ' + b"[" * 100_000, "invalid-plan"),
        (b"Code review", b"Code \xff", "not-utf8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_plan_is_refused_and_compile_rebuilds_it(old, new, code):
    plan = compiled()
    PLAN.write_bytes(PLAN.read_bytes().replace(old, new, 1))
    with pytest.raises(Refusal) as refusal:
        load_plan(PLAN)
    assert refusal.value.diagnostics[0].code == code
    assert f"error[{code}]" in obagent(["show", PLAN]).stderr
    assert compiled() == plan


def test_a_plan_saved_by_windows_loads():
    plan = compiled()
    PLAN.write_bytes(b"\xef\xbb\xbf" + PLAN.read_bytes().replace(b"\n", b"\r\n"))
    assert load_plan(PLAN) == plan


def test_a_plan_has_one_prompt_line_per_line_unescaped():
    compiled('segments: {s: {text: "你好 <b>\\n{{ model }} é"}}')
    lines = [line.strip() for line in PLAN.read_text("utf-8").split("\n")]
    assert {'"你好 <b>",', '"{{model}} é"'} <= {*lines}


@pytest.mark.parametrize(
    "example", sorted(ROOT.glob("examples/*/policy.yml")), ids=lambda path: path.parent.name
)
def test_each_example_has_its_current_plan(example):
    assert diagnostics(example, "--check") == []
    jsonschema.validate(
        json.loads(example.with_suffix(".plan.json").read_bytes()), load_schema("plan")
    )


def test_the_plan_s_schema_is_current():
    def outline(text):  # Releases of msgspec spell the same type in different ways.
        schema = json.loads(text)
        return {
            (name, key, key in record.get("required", ()), field.get("description"))
            for name, record in [("Plan", schema), *schema["$defs"].items()]
            for key, field in record["properties"].items()
        }

    assert outline(obagent("schema plan").stdout) == outline(plan_schema()), "run `make generated`"


@pytest.mark.parametrize(
    ("code", "unused"),
    [
        (
            "import obagent; obagent.load_plan('policy.plan.json').view().agent()",
            {"yaml", "click", "jsonschema_rs"},
        ),
        (
            "from obagent.cli import main; main(['compile'], standalone_mode=False)",
            {"obagent.roles", "obagent.judge.commands.grammar"},
        ),
    ],
)
def test_start_up_imports_only_what_it_uses(code, unused):
    compiled("gates: {pushing: {run: [git push]}}")
    script = f"import sys, atexit; atexit.register(lambda: print(*sys.modules)); {code}"
    modules = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    ).stdout.split()
    assert "obagent.plan.model" in modules
    assert not {*modules} & {"jinja2", "jsonschema", "ruamel", "urllib3", *unused}
