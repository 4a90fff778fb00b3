"""Starting a role from the picker, and what becomes of it."""

from contextlib import chdir
from unittest import mock

import pytest
from playwright.sync_api import expect

from support.dsh import call, refused
from support.hub import role
from support.roles import branch_of, plan_with, settle, start_role, states
from support.web import conversation, web_dsh

WRITER = role("writer", required=["filesystem.read", "filesystem.write"])
SCRIBE = role("scribe", denied=["filesystem.write"])
ENTRIES = """
session: {enabled: true}
entries:
  subagent_native: {selected: true}
  scribe: {role: team/scribe}
  brief: {role: team/writer, limits: {maxTurns: 1}}
  docs: {role: team/writer, only: {write: [docs/]}}
  reader: {role: team/writer, denyTools: [edit, write, str_replace_editor]}
"""
WRITE = call("write", file_path="a.txt", content="")


@pytest.fixture(scope="module")
def dsh(browser, tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("started")):
        plan = plan_with(ENTRIES, WRITER, SCRIBE)
    with web_dsh(folder, plan) as running:
        yield running


def choose(page, name):
    page.picker.get_by_role("radio", name=name, exact=True).check()


def test_a_branch_of_a_roles_conversation_stays_that_role(page, dsh):
    child = start_role(page.session, "scribe", "Noted.")
    page.open_picker()
    page.started.click()
    expect(page.dock).to_have_count(0)
    page.raw.get_by_text("Noted.", exact=True).last.hover()
    page.raw.get_by_role("button", name="Branch").last.click()
    expect(page.fold).to_contain_text("This conversation runs as scribe")

    branch = page.send(WRITE)
    again = branch_of(dsh, branch.session).run(WRITE)
    assert branch.session not in (child.id, page.session.id)
    for script in (branch, again):
        assert script.tools == [tool for tool in child.tools if tool != "send_message"]
        assert refused(script.results[0])
    assert not branch_of(dsh, page.session.id).run(WRITE).results[0].is_error


def test_a_branch_of_dshs_own_child_gains_no_tool(dsh):
    child = conversation(dsh).child("subagent")
    branch = branch_of(dsh, child.session).run(call("glob", pattern="*"))
    assert branch.tools == child.tools and not branch.results[0].is_error


def test_what_was_typed_is_kept(page):
    page.open_picker()
    choose(page, "Scribe")
    page.field("First prompt").fill("Keep these words.")
    search = page.picker.get_by_role("searchbox")
    search.fill("nothing has this")
    expect(page.picker).to_contain_text("No role in this plan matches.")
    search.fill("")
    page.raw.keyboard.press("Escape")
    expect(page.picker).to_have_count(0)

    page.open_picker("header")
    expect(page.field("First prompt")).to_have_value("Keep these words.")
    expect(page.picker.get_by_role("radio", name="Scribe")).to_be_checked()


def test_a_second_click_starts_no_second_role(page):
    page.open_picker()
    page.start.click()
    expect(page.picker.get_by_role("status")).to_contain_text("Started.")
    page.start.click(force=True)
    page.picker.get_by_role("button", name="Start another").click()
    assert len(states(page.session)) == 1

    page.start.click()
    expect(page.started).to_have_count(2)


def test_each_entry_of_a_role_shows_its_id_and_its_real_powers(page):
    page.open_picker()
    facts = page.picker.locator("dd")
    choose(page, "Writer (docs)")
    expect(facts.first).to_contain_text("filesystem.write")
    expect(page.picker).to_contain_text("Writes only docs/")

    choose(page, "Writer (reader)")
    expect(facts.first).not_to_contain_text("filesystem.write")
    expect(facts.nth(1)).to_have_text("filesystem.write")
    assert (
        "Not granted: filesystem.write" in page.session.command("/rolehub inspect reader")["text"]
    )


def test_a_role_that_has_stopped_says_why_and_what_to_do(page, dsh):
    start_role(page.session, "brief", call("glob", pattern="*"))
    handler = dsh.model._server.RequestHandlerClass
    with mock.patch.object(handler, "do_POST", lambda request: request.send_error(401)):
        failed = start_role(page.session, "scribe")
    page.open_picker()
    rows = page.picker.get_by_role("listitem")

    expect(page.started).to_contain_text(["Failed", "Stopped"])
    expect(rows).to_contain_text(
        ["refused the API key (401).", "was stopped at its limit, maxTurns: 1."]
    )
    expect(rows).to_contain_text(["Fix the cause", "open it and send a message"])
    assert page.faint_texts(page.picker) == {}

    page.started.first.click()
    expect(page.dock).to_have_count(0)
    page.send()
    settle(page.session)
    page.open_picker()
    expect(page.picker).to_contain_text("These belong to the conversation that started it.")
    expect(page.started).to_contain_text(["Idle", "Stopped"])
    assert states(page.session)[failed.id] == "idle"
