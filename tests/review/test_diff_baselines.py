"""A baseline from git that moves to another commit."""

import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from inline_snapshot import snapshot
from msgspec.structs import replace

from obagent.passes.baselines.bounds import bounds_of
from obagent.pipeline.loader import Loader
from obagent.pipeline.options import Options
from obagent.plan.model import Baseline
from obagent.review.diff import diff_plans
from support import compiled, git, obagent, policy, write
from support.strategies import build, grafted, leaves, policies


def moved(old, new, own=""):
    """Compile one policy under two commits of a baseline, and return the difference as text."""
    git("init", "org")
    for tag, text in (("old", old), ("new", new)):
        policy(text, "org/baseline.yml")
        write("org/README.md", tag)
        git("add", ".", cwd="org")
        git("commit", "-m", tag, cwd="org")
        git("tag", tag, cwd="org")
        compiled(f"extends: [{{git: org, ref: {tag}, file: baseline.yml}}]\n{own}", f"{tag}.yml")
    found = json.loads(obagent("diff old.plan.json new.plan.json --format json").stdout)["changes"]
    assert json.loads(obagent("diff old.yml new.yml --format json").stdout)["changes"] == found
    return found


QUOTA = "authoring: {maxEntries: %d}\n"
SCOUT = "entries: {scout: {when: W., persona: P., %s}}\n"
GATE = "gates: {%s: {tools: [%s]}}\n"


def test_a_commit_that_changes_only_a_readme_is_neutral():
    [change] = moved(QUOTA % 4, QUOTA % 4)

    commits = [git("rev-parse", tag, cwd="org")[:12] for tag in ("old", "new")]
    assert change["effect"] == "neutral"
    assert change["summary"] == (
        "`baselines.org#baseline.yml` moves from `{}` to `{}`, and will allow the same"
    ).format(*commits)


def test_a_looser_commit_widens_though_the_policy_does_not_use_the_room():
    [change] = moved(QUOTA % 4, QUOTA % 9 + "session: {enabled: false}", own=QUOTA % 2)

    assert (change["effect"], change["details"]) == snapshot(
        ("widen", ["looser: `authoring.maxEntries`", "tighter: `session.enabled`"])
    )


@pytest.mark.parametrize(
    ("loose", "tight", "own"),
    [
        (QUOTA % 9, QUOTA % 4, ""),
        ("", "allowlists: {models: ['acme/*']}", "allowlists: {models: [acme/one]}"),
        (QUOTA % 4, "authoring: {enabled: false}", "authoring: {enabled: false, maxEntries: 1}"),
        (GATE % ("g", "bash"), GATE % ("g", "bash, edit"), GATE % ("own", "edit")),
        ("", GATE % ("g", "bash"), GATE % ("g", "bash")),
        (SCOUT % "permission: full", SCOUT % "", SCOUT % "capabilities: []"),
        (SCOUT % "", SCOUT % "capabilities: [filesystem.read]", SCOUT % "capabilities: []"),
        ("", "entries: {ralph: {disabled: true}}", "entries: {ralph: {disabled: true}}"),
        ("", "hubs: {official: {}}", ""),
        ("", "segments: {s: {text: Be kind.}}", "segments: {s: {text: Be kind.}}"),
    ],
)
def test_a_tighter_commit_narrows_and_the_way_back_widens(loose, tight, own):
    assert {change["effect"] for change in moved(loose, tight, own)} - {"neutral"} == {"narrow"}
    assert obagent("diff new.plan.json old.plan.json --fail-on widen").exit_code == 1


def test_a_commit_that_drops_an_agent_of_its_own_narrows():
    assert {change["effect"] for change in moved(SCOUT % "limits: {maxTurns: 3}", "")} == {"narrow"}


def test_the_record_names_no_folder_of_this_machine():
    write("org/roles/.keep", "")
    moved(*["hubs: {team: {path: roles}}"] * 2)

    assert str(Path.cwd()) not in Path("new.plan.json").read_text()


def test_what_a_commit_that_is_not_wider_admits_the_one_before_admitted_too():
    """The compiler, which enforces baselines by other code, is the oracle."""
    seen = Counter()

    def recorded(file, plan):
        bounds = bounds_of(Loader(Path(file), Options()).load())
        return replace(plan, baselines={"org": Baseline(file)}, baseline_bounds={"org": bounds})

    def admitted(data, baseline):
        return build(data | {"extends": [baseline]}, "own.yml")

    @settings(max_examples=60)
    @given(policies, policies, st.randoms(use_true_random=False))
    def check(one, donor, random):
        # What a baseline fixes whole is judged as a part of the plan.
        paths = [path for path in leaves(one) if path[0] not in ("gates", "segments", "host")][2:]
        for path in random.sample(paths, min(3, len(paths))):
            if not (build(one, "old.yml") and build(grafted(one, donor, path), "new.yml")):
                continue
            for own in (grafted(one, donor, path), grafted(one, donor, path[:1])):
                if plan := admitted(own, "new.yml"):
                    changes = diff_plans(recorded("old.yml", plan), recorded("new.yml", plan))
                    seen[wider := changes[0].effect == "widen"] += 1
                    assert wider or admitted(own, "old.yml"), path

    check()
    assert min(seen[True], seen[False]) > 15
