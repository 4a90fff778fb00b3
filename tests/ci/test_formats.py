import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inline_snapshot import snapshot
from referencing import Registry

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.github import render_github
from obagent.diagnostics.sarif import render_sarif
from obagent.diagnostics.wording import visible
from support import ROOT, compiled, git, obagent, policy, write
from support.tools import missing

SCHEMA = ROOT / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
PIECES = [
    "::",
    "%0A",
    "%",
    "\n",
    "\r",
    "\x1b[2J",
    "\u202e",
    ",",
    "[a](1)",
    "\\",
    "{0}",
    "##[x]",
    "é",
]
awkward = st.lists(st.sampled_from(PIECES), min_size=1).map("".join)


@pytest.fixture(scope="module")
def schema():
    path = Path(os.environ.get("OBAGENT_TEST_SARIF_SCHEMA", SCHEMA))
    if not path.is_file():
        missing("SARIF's schema", "run `npm ci`, or set OBAGENT_TEST_SARIF_SCHEMA to the file")
    return jsonschema.Draft4Validator(json.loads(path.read_bytes()), registry=Registry())


def sarif_run(text, schema):
    log = json.loads(text)
    schema.validate(log)
    (run,) = log["runs"]
    return run


def too_loose(folder="."):
    policy("authoring: {maxEntries: 4}\n", f"{folder}/org.yml")
    policy("extends: [org.yml]\nauthoring: {maxEntries: 9}\n", f"{folder}/policy.yml")


def commands(output):
    """Read each line as GitHub's runner does."""
    for line in output.splitlines():
        level, properties, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        yield level, {key: unquote(value) for key, value in pairs}, unquote(message)


def place(location):
    physical = location["physicalLocation"]
    return unquote(physical["artifactLocation"]["uri"]), physical["region"]["startLine"]


def test_an_annotation_has_its_place_its_notes_and_its_help():
    too_loose()
    result = obagent("compile --format github")
    assert result.exit_code == 1
    assert result.stdout == snapshot(
        "::error title=obagent%3A exceeds-baseline,file=policy.yml,line=4,col=25::policy.yml:4:25: `maxEntries` is 9, but the baseline allows 4%0Anote: org.yml:3:25: the baseline sets the limit here%0Ahelp: use 4 or less, or ask the owner of org.yml to raise it\n"
    )


def test_a_warning_is_annotated_and_does_not_fail():
    policy("gates: {no_write: {tools: [write]}}\n")
    result = obagent("compile --format github")
    assert result.exit_code == 0
    assert {(level, p["title"]) for level, p, _ in commands(result.stdout)} == {
        ("warning", "obagent: ineffective-gate")
    }


def test_a_sound_policy_gives_empty_reports(schema):
    compiled()
    assert obagent("compile --check --format github").stdout == ""
    run = sarif_run(obagent("compile --check --format sarif").stdout, schema)
    assert run["results"] == []
    assert run["invocations"][0]["executionSuccessful"]


def test_a_sarif_result_links_to_the_rule_that_refused(schema):
    too_loose()
    result = obagent("compile --format sarif")
    run = sarif_run(result.stdout, schema)
    assert result.exit_code == 1
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["exceeds-baseline"]
    (found,) = run["results"]
    assert found["message"]["text"] == snapshot("""\
`maxEntries` is 9, but the baseline allows 4
note: [the baseline sets the limit here](1)
help: use 4 or less, or ask the owner of org.yml to raise it\
""")
    assert [*map(place, found["locations"])] == [("policy.yml", 4)]
    assert [(note["id"], place(note)) for note in found["relatedLocations"]] == [
        (1, ("org.yml", 3))
    ]
    found["level"] = "fatal"
    assert not schema.is_valid({"version": "2.1.0", "runs": [run]})


def test_sarif_columns_count_characters(schema):
    line = "entries: {a1: {when: 😀😀, persona: x, capabilities: [nope]}}"
    policy(line)
    run = sarif_run(obagent("compile --format sarif").stdout, schema)
    region = run["results"][0]["locations"][0]["physicalLocation"]["region"]
    assert run["columnKind"] == "unicodeCodePoints"
    assert line[region["startColumn"] - 1 : region["endColumn"] - 1] == "nope"


@pytest.mark.parametrize("start", ["repo", "repo/团队 a,b:c%41#", "repo/link", "."])
def test_paths_start_at_the_top_of_the_repository(start, folder, monkeypatch, schema):
    git("init", "repo")
    too_loose("repo/团队 a,b:c%41#")
    Path("repo/link").symlink_to("团队 a,b:c%41#")
    monkeypatch.chdir(start)
    arguments = ["compile", folder / "repo/link/policy.yml", "--format"]
    ((_, properties, _),) = commands(obagent([*arguments, "github"]).stdout)
    (result,) = sarif_run(obagent([*arguments, "sarif"]).stdout, schema)["results"]
    assert properties["file"] == "团队 a,b:c%41#/policy.yml"
    assert place(result["locations"][0]) == ("团队 a,b:c%41#/policy.yml", 4)


def test_a_file_elsewhere_is_not_taken_for_one_of_the_repository(folder, monkeypatch, schema):
    for name in ("repo", "org"):
        git("init", name)
    policy(path="repo/policy.yml")
    policy("gate: {}\n", "org/policy.yml")
    monkeypatch.chdir("repo")
    command = "compile --baseline ../org/policy.yml --format "
    ((_, properties, message),) = commands(obagent(command + "github").stdout)
    (result,) = sarif_run(obagent(command + "sarif").stdout, schema)["results"]
    assert "file" not in properties
    assert message.startswith("../org/policy.yml:3:1: ")
    assert place(result["locations"][0]) == (f"file://{folder}/org/policy.yml", 3)


def test_a_shipped_baseline_is_named_but_not_linked(schema):
    policy("extends: ['obagent:read-only']\nallowlists: {capabilities: [shell.execute]}\n")
    results = sarif_run(obagent("compile --format sarif").stdout, schema)["results"]
    (result,) = (result for result in results if result["ruleId"] == "exceeds-baseline")
    assert result["relatedLocations"] == []
    assert "(obagent:read-only:" in result["message"]["text"]


def test_an_error_with_no_file_marks_the_run_as_failed(schema):
    policy()
    Path("policy.plan.json").symlink_to("elsewhere")
    result = obagent("compile --format sarif")
    run = sarif_run(result.stdout, schema)
    (invocation,) = run["invocations"]
    assert (result.exit_code, run["results"], invocation["executionSuccessful"]) == (2, [], False)
    assert invocation["toolExecutionNotifications"][0]["descriptor"] == {"id": "unwritable-file"}


@given(awkward)
def test_text_stays_within_its_annotation(text):
    file = write(f"a{text[:40]}.yml", "").name
    notes = (Related(text),)
    found = Diagnostic(code="x", message=text, at=Position(file), help=text, related=notes)
    output = render_github([found])
    ((level, properties, message),) = commands(output)
    assert "\x1b" not in output
    assert (level, properties.get("file", file)) == ("error", file)
    lines = [f"{file}:1:1: {text}", f"note: {text}", f"help: {text}"]
    assert message.split("\n") == [*map(visible, lines)]


@given(awkward)
def test_text_makes_no_link_or_placeholder_in_sarif(text):
    found = Diagnostic(code="x", message=text, at=Position(policy().name))
    written = json.loads(render_sarif([found]))["runs"][0]["results"][0]["message"]["text"]
    escape = re.compile(r"\\([\\\[\]])|\{(\{)|\}(\})")
    assert not {*escape.sub("", written)} & {*"\\[]{}"}
    assert escape.sub(lambda match: match[match.lastindex], written) == visible(text)
