"""Runs the steps of action.yml as GitHub's runner would, in a shallow checkout."""

import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import ROOT, compiled, git, obagent, policy, write
from support.tools import program, with_pip_settings

ACTION = yaml.safe_load((ROOT / "action.yml").read_bytes())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
READS = "entries: {fixer: {when: Always., persona: Fix it., capabilities: [filesystem.read]}}\n"
WRITES = READS.replace("filesystem.read", "filesystem.read, filesystem.write")


@pytest.fixture(autouse=True)
def origin():
    """The test's folder is the repository on GitHub, with a branch for the pull request."""
    git("init")
    compiled(READS)
    commit()
    git("switch", "-c", "topic")


def commit():
    git("add", ".")
    git("commit", "--allow-empty", "-m", "Change")
    return sha("HEAD")


def sha(name):
    return git("rev-parse", name).strip()


def pull_request():
    """Commit the branch, leave the repository at GitHub's trial merge, and return the event."""
    event = {"pull_request": {"head": {"sha": commit()}, "base": {"sha": sha("main")}}}
    git("switch", "--detach", "main")
    git("merge", "--no-ff", "topic")
    return event


def run(event, *, release=None, before=(), depth=1, python=sys.executable, owner=None, **inputs):
    """Check out HEAD and run the Action: with its install step, if given a `release`."""
    temp = Path(tempfile.mkdtemp(dir=os.environ["HOME"]))
    workspace, head = temp / "work space", sha("HEAD")
    git("switch", "main")  # A remote's HEAD is its default branch.
    git("init", workspace)
    git("remote", "add", "origin", Path.cwd().as_uri(), cwd=workspace)
    git("fetch", *([f"--depth={depth}"] if depth else []), "origin", head, cwd=workspace)
    git("switch", "--detach", head, cwd=workspace)
    if before:
        git(*before, cwd=workspace)
    for path in (workspace, workspace / ".git") if owner else ():
        os.chown(path, owner, owner)
    context = {f"inputs.{name}": spec["default"] for name, spec in ACTION["inputs"].items()}
    context |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    context["steps.python.outputs.python-path"] = str(python)
    context["steps.install.outputs.bin"] = str(Path(sys.executable).parent)
    runner = {
        "RUNNER_TEMP": temp,
        "GITHUB_ACTION_PATH": release or ROOT,
        "GITHUB_EVENT_PATH": write(temp / "event.json", json.dumps(event)),
        "GITHUB_STEP_SUMMARY": write(temp / "summary.md", ""),
    }
    if release:
        done = run_step("install", context, with_pip_settings() | runner, workspace)
        assert done.returncode == 0, done.stdout
    done = run_step("review", context, os.environ | runner, workspace)
    git("switch", "--detach", head)
    return SimpleNamespace(
        status=done.returncode,
        log=done.stdout,
        annotations=re.findall(r"^::(\w+) title=obagent%3A ([\w-]+)", done.stdout, re.MULTILINE),
        summary=runner["GITHUB_STEP_SUMMARY"].read_text("utf-8"),
        outputs={name: filled(out["value"], context) for name, out in ACTION["outputs"].items()},
        workspace=workspace,
    )


def run_step(id, context, env, workspace):
    step, outputs = STEPS[id], write(env["RUNNER_TEMP"] / id, "")
    own = {name: filled(value, context) for name, value in step["env"].items()}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=workspace / filled(step.get("working-directory", "."), context),
        env=env | own | {"GITHUB_OUTPUT": outputs},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    for name, value in re.findall(r"(.+?)=(.*)", outputs.read_text()):
        context[f"steps.{id}.outputs.{name}"] = value
    return done


def filled(text, context):
    def value(expression):
        return next(filter(None, map(context.get, expression[1].split(" || "))), "")

    return re.sub(r"\$\{\{ (.*?) \}\}", value, text)


def test_actionlint_accepts_the_steps_and_the_documented_workflows():
    actionlint = program("actionlint", how="put it on PATH; conda-forge and Homebrew have it")
    # It reads a composite action's inputs and outputs but not its steps, so those become a job.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    job["outputs"] = {name: output["value"] for name, output in ACTION["outputs"].items()}
    steps = yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    write(".github/workflows/steps.yml", steps)
    write("action.yml", (ROOT / "action.yml").read_text())
    page = (ROOT / "docs/ci.md").read_text("utf-8")
    workflows = re.findall(r"file=(\.github/workflows/\S+)\n(.*?)```", page, re.DOTALL)
    for path, text in workflows:
        write(path, re.sub(r"OWNER/obagent@\S+", "./", text))

    done = subprocess.run([actionlint], capture_output=True, text=True)
    assert workflows
    assert (done.returncode, done.stdout) == (0, "")

    write("action.yml", (ROOT / "action.yml").read_text().replace("  fail-on:", "  fail:"))
    assert "fail-on" in subprocess.run([actionlint], capture_output=True, text=True).stdout


def test_no_expression_is_spliced_into_a_script():
    assert [id for id, step in STEPS.items() if "${{" in step.get("run", "")] == []


def test_it_installs_itself_and_runs_no_code_of_the_checkout(release, tmp_path_factory):
    for module in ("venv", "pip", "obagent", "click"):
        write(f"{module}.py", "raise SystemExit('this came from the pull request')")
    compiled(WRITES)
    event = pull_request()
    # Like the Python of actions/setup-python on a self-hosted runner, this one lacks its library.
    cache = tmp_path_factory.mktemp("cache")
    write(cache / "lib/libpython3.so", "")
    needs = '[ -e "${LD_LIBRARY_PATH%%:*}/libpython3.so" ] || exit 127'
    real = os.path.realpath(sys.executable)
    python = write(cache / "bin/python", f'#!/bin/bash\n{needs}\nexec -a "$0" {real} "$@"\n')
    python.chmod(0o755)

    result = run(event, release=release, python=python, fail_on="widen")

    assert (result.status, result.annotations) == (1, [("error", "policy-widened")])
    assert result.outputs["widened"] == "true"
    heading = f"## Agent policy\n\nCompared with `{sha('main')[:12]}`.\n\n### `policy.yml`\n\n"
    assert result.summary == heading + obagent("diff --base main --format markdown").stdout
    assert "`fixer` can now write files" in result.summary
    assert git("status", "--porcelain", cwd=result.workspace) == ""
    page = subprocess.check_output([result.outputs["obagent"], "show", "--format=html"])
    assert page.startswith(b"<!doctype html>")  # The wheel has the page's templates.
    pip = [Path(result.outputs["obagent"]).with_name("python"), "-I", "-m", "pip", "freeze"]
    installed = subprocess.check_output([*pip, "--exclude=obagent"], text=True).split()
    assert installed and {*installed} <= {*(ROOT / "action/constraints.txt").read_text().split()}


def test_by_default_a_widening_is_only_reported():
    compiled(WRITES)
    result = run(pull_request())
    assert (result.status, result.annotations) == (0, [("warning", "policy-widened")])
    assert "write files" in result.summary


def test_a_narrowing_passes():
    compiled(READS.replace("filesystem.read", ""))
    result = run(pull_request(), fail_on="widen")
    assert (result.status, result.log, result.outputs["widened"]) == (0, "", "false")
    assert "fixer" in result.summary


def test_what_the_base_branch_gained_meanwhile_is_not_blamed_on_the_pull_request():
    first = sha("main")
    git("switch", "main")
    compiled(WRITES)
    commit()
    git("switch", "topic")
    event = pull_request()
    event["pull_request"]["base"]["sha"] = first
    assert run(event, fail_on="widen").status == 0
    assert run(event, fail_on="widen", base=first).status == 1


def test_a_base_whose_plan_was_left_behind_hides_no_widening():
    git("switch", "main")
    compiled(WRITES)
    policy(READS)
    commit()
    git("switch", "-C", "topic")
    compiled(WRITES)
    result = run(pull_request(), fail_on="widen")
    assert (result.status, result.annotations) == (1, [("error", "policy-widened")])
    assert "`fixer` can now write files" in result.summary


@pytest.mark.parametrize("kind", ["head", "new branch", "named branch"])
def test_a_branch_that_is_behind_is_compared_from_where_it_left(kind):
    fork, head = sha("main"), commit()
    git("switch", "main")
    compiled(READS.replace("filesystem.read", ""))
    for _ in range(60 if kind == "head" else 1):
        commit()
    git("switch", "topic")
    event = {"pull_request": {"head": {"sha": head}, "base": {"sha": sha("main")}}}
    result = run(
        event if kind == "head" else {"before": "0" * 40},
        base="main" if kind == "named branch" else "",
        fail_on="widen",
    )
    assert result.status == 0 and f"Compared with `{fork[:12]}`" in result.summary


def test_a_tag_is_compared_as_it_is():
    git("switch", "main")
    compiled(READS.replace("filesystem.read", ""))
    commit()
    git("tag", "-m", "Release", "v1")
    git("switch", "topic")
    assert run({}, base="v1", fail_on="widen").status == 1


def test_fail_on_prompt():
    compiled(READS.replace("Fix it.", "Mend it."))
    event = pull_request()
    result = run(event, fail_on="prompt")
    assert (result.status, result.annotations) == (1, [("error", "prompt-changed")])
    assert run(event, fail_on="widen").status == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_in_a_container_job_the_checkout_has_another_owner():
    compiled(WRITES)
    git(
        "config", "--global", f"url.{Path.cwd().as_uri()}.insteadOf", "ours"
    )  # This must still hold.
    result = run(pull_request(), owner=1001, before=("remote", "set-url", "origin", "ours"))
    assert result.status == 0 and "`fixer` can now write files" in result.summary
    with pytest.raises(subprocess.CalledProcessError):
        git("status", cwd=result.workspace)


def test_a_deeper_checkout_keeps_its_depth():
    git("switch", "main")
    for _ in range(6):
        commit()
    result = run({}, depth=5)
    assert result.status == 0
    assert git("rev-list", "--count", "HEAD", cwd=result.workspace) == "5\n"


def test_every_dependency_is_pinned():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "action/constraints.txt").read_text().splitlines()[1:]
    pins = {canonicalize_name(name): pin for name, pin in (line.split("==") for line in lines)}
    for each in map(Requirement, wanted):
        assert pins.get(canonicalize_name(each.name), "0") in each.specifier, "run `make pins`"


def test_a_stale_plan_fails_and_the_diff_is_still_shown():
    policy(WRITES)
    result = run(pull_request())
    assert (result.status, result.annotations[0]) == (1, ("error", "stale-plan"))
    assert "write files" in result.summary


def test_a_baseline_holds_a_policy_that_does_not_extend_it():
    compiled(WRITES, "app/policy.yml")
    policy("allowlists: {capabilities: [filesystem.read]}\n", "org $(id).yml")
    event = pull_request()
    result = run(event, working_directory="app", baseline="../org $(id).yml")
    assert result.status == 1
    assert "exceeds-baseline,file=app/policy.yml," in result.log
    assert run(event, working_directory="app").status == 0


def test_new_and_deleted_policies_count_as_widening():
    git("rm", "policy.yml", "policy.plan.json")
    compiled(READS, "teams/支付 a/policy.yml")
    compiled(READS, Path("-x.yml").absolute())
    result = run(pull_request(), policies="**/policy.yml\r\n\n  -x.yml \n")
    assert (result.status, result.annotations) == (0, [("warning", "policy-widened")] * 3)
    titles = re.findall("^### `(.*)`", result.summary, re.MULTILINE)
    assert titles == ["-x.yml", "policy.yml", "teams/支付 a/policy.yml"]
    assert "Could not be compared" not in result.summary


def test_a_plan_cannot_outlive_its_policy():
    git("rm", "policy.yml")
    result = run(pull_request())
    assert (result.status, result.annotations[0]) == (1, ("error", "stale-plan"))


def test_a_broken_base_counts_as_widening_but_can_be_mended():
    git("switch", "main")
    write("policy.plan.json", "<<<<<<< HEAD\n")
    commit()
    git("switch", "-C", "topic")
    compiled(READS)
    result = run(pull_request())
    assert (result.status, result.outputs["widened"]) == (0, "true")
    assert "merge-conflict" in result.log


@pytest.mark.parametrize("kind", ["head", "merge queue", "push", "new branch", "named branch"])
def test_each_kind_of_run_finds_its_base(kind):
    compiled(WRITES)
    head, base = commit(), sha("main")
    event = {
        "head": {"pull_request": {"head": {"sha": head}, "base": {"sha": base}}},
        "merge queue": {"merge_group": {"base_sha": base}},
        "push": {"before": base},
        "new branch": {"before": "0" * 40},
        "named branch": {"before": head},
    }[kind]
    result = run(event, base="origin/main" if kind == "named branch" else "")
    assert f"Compared with `{base[:12]}`" in result.summary
    assert (result.status, result.outputs["widened"]) == (0, "true")


def test_a_full_checkout_stays_full():
    commit()
    result = run({}, depth=None)
    assert result.status == 0
    assert git("rev-parse", "--is-shallow-repository", cwd=result.workspace) == "false\n"


def test_a_checkout_of_the_base_branch_does_not_pass_for_the_pull_request():
    compiled(WRITES)
    event = pull_request()
    git("switch", "main")
    result = run(event, fail_on="widen")
    assert result.status == 2
    assert "pull_request_target" in result.log


def test_a_base_that_cannot_be_fetched_needs_a_deeper_checkout():
    event, cut_off = pull_request(), ("remote", "set-url", "origin", "nowhere")
    result = run(event, before=cut_off)
    assert result.status == 2
    assert "`fetch-depth: 0`" in result.log
    assert run(event, before=cut_off, depth=None).status == 0


@pytest.mark.parametrize(
    "inputs", [{"fail_on": "true"}, {"policies": " "}, {"policies": "policy.yml\npolcy.yml"}]
)
def test_a_mistyped_input_fails(inputs):
    result = run(pull_request(), **inputs)
    assert (result.status, result.annotations) == (2, [("error", "invalid-value")])


def test_a_policy_cannot_give_the_runner_commands():
    policy('"\\n::notice::hello": "##[notice]hello"\n')
    result = run(pull_request())
    obeyed = re.sub(r"::stop-commands::(\w+)\n.*?\n::\1::\n", "", result.log, flags=re.DOTALL)
    assert result.status == 1
    assert "hello" in result.log
    assert {line.partition("%3A")[0] for line in obeyed.splitlines()} == {
        "::error title=obagent",
        "::warning title=obagent",
    }


def test_the_summary_stays_within_what_github_takes():
    script = runpy.run_path(str(ROOT / "action/review.py"))
    reviews = [script["Review"](Path(f"{n}.yml"), True, n == 29, "x" * 60_000) for n in range(30)]
    summary = script["summary"](reviews, "0" * 40)
    assert len(summary.encode()) < 2**20
    assert re.findall("### `(.*)`", summary)[:2] == ["29.yml", "0.yml"]
    assert "No room for 14 more policies" in summary


def test_the_recipe_for_other_ci_systems():
    recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.DOTALL)[1]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def passes():
        commit()
        git("update-ref", "refs/remotes/origin/main", "main")
        return not subprocess.run(["bash", "-ec", recipe], env=env, capture_output=True).returncode

    git("switch", "main")
    compiled(READS.replace("filesystem.read", ""))
    commit()
    git("switch", "topic")
    assert passes()  # It is only behind.
    compiled(WRITES)
    assert not passes()
