"""`obagent.dsh.patch`: a plan for one DSH process."""

from pathlib import Path

import pytest

from obagent import Refusal
from obagent.dsh import patch
from support import compiled, policy
from support.dsh import Dsh
from support.host import contents, install


def test_a_plan_and_its_file_give_one_patch_outside_the_workspace(folder, home):
    first = patch(compiled())
    assert patch("policy.plan.json") == first
    assert not Path(first).is_relative_to(folder)
    assert not home.exists()
    assert patch(compiled("session: {enabled: true}")) != first


def test_an_altered_copy_is_written_again():
    plan = compiled()
    state = Path(patch(plan)).parent
    before = contents(state)
    for name in before:
        (state / name).write_text("altered")
    patch(plan)
    assert contents(state) == before


def test_a_policy_is_no_plan():
    with pytest.raises(Refusal, match="obagent compile"):
        patch(policy())


def test_a_patch_takes_the_place_of_an_installed_plan(folder, home):
    install("gates: {no_web: {tools: [web_search]}}")
    with Dsh(folder, "gates: {no_write: {tools: [write]}}", home=home) as dsh:
        tools = dsh.session().run().tools
    assert ("write" in tools, "web_search" in tools) == (False, True)
