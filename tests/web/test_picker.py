"""The role picker, in Chromium, against the real DSH."""

from contextlib import chdir

import pytest
from playwright.sync_api import expect

from support import compiled
from support.hub import digest_of, path_hub, role
from support.room import ROOM_ROW, create_room, members
from support.web import MARKUP, conversation, open_page, web_dsh

SCRIBE = role("scribe", optional=["web.search"], denied=["network.fetch"])
SCOUT = role(
    "scout",
    publisher="org.elsewhere",
    required=["network.fetch"],
    edit=lambda manifest: manifest["metadata"].update(
        displayName=MARKUP, description=f"Roams. {MARKUP}", tags=["outdoors"]
    ),
)
ENTRIES = "entries: {scribe: {role: team/scribe}, scout: {role: team/scout}}\n"


@pytest.fixture(scope="module")
def dsh(browser, tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("picker")):
        hub = path_hub(
            SCRIBE,
            SCOUT,
            allowCommunityRoles=True,
            allowedCapabilities=["filesystem.read", "network.fetch", "web.search"],
        )
        plan = compiled(hub + ENTRIES)
    with web_dsh(folder, plan, rows=[ROOM_ROW]) as running:
        yield running


@pytest.fixture
def page(browser, dsh):
    with open_page(browser, conversation(dsh)) as opened:
        expect(opened.switch).to_be_visible()
        yield opened


def test_a_role_starts_from_the_header_with_any_label_and_prompt(page, dsh):
    page.send()
    child = dsh.script("Noted.")
    prompt = f'--room "x" \'y\' C:\\new\\ \\" {{{{cwd}}}} 笔记\n  {child}\\'
    page.open_picker("header")
    page.picker.get_by_role("radio", name="Scribe").check()
    page.field("Label").fill(MARKUP)
    page.field("First prompt").fill(prompt)
    page.start.click()

    expect(page.started).to_have_text([f"{MARKUP}ScribeIdle"])
    expect(page.field("First prompt")).to_be_empty()
    assert prompt in child.heard
    assert "Take careful notes." in child.system
    assert ("read" in child.tools, "write" in child.tools) == (True, False)
    page.assert_no_markup_ran()

    page.started.click()
    expect(page.picker).to_have_count(0)
    expect(page.dock).to_have_count(0)
    expect(page.raw.get_by_text("Noted.").first).to_be_visible()


def test_what_it_shows_and_finds(page):
    page.open_picker()
    page.picker.get_by_role("radio", name="Scribe").check()
    facts = page.picker.locator("dt, dd")
    expect(facts).to_have_text(
        [
            *("Granted", "filesystem.readroom.message", "Not granted", "web.search"),
            *("Denied", "network.fetch", "Tags", "office", "Digest", digest_of(SCRIBE)),
        ]
    )
    expect(page.picker).to_contain_text("Trusted publisher")

    found = page.picker.get_by_role("radiogroup").locator(".obagent-note")
    for query, names in {
        "TEAM": ["scout", "scribe"],
        "office": ["scribe"],
        "nothing has this": [],
        "roams": ["scout"],
        "filesystem.read": ["scribe"],
        "network.fetch": ["scout"],  # The scribe denies it.
    }.items():
        page.picker.get_by_role("searchbox").fill(query)
        expect(found).to_have_text([f"team/{name}" for name in names])
    expect(page.picker.locator("article")).to_contain_text(f"{MARKUP}1.0.0CommunityRoams. {MARKUP}")
    page.assert_no_markup_ran()


def test_by_keyboard_alone_in_a_new_conversation(page, dsh):
    keys, child = page.raw.keyboard, dsh.script(dsh.hang)
    opener = page.raw.get_by_role("button", name="Roles", exact=True).first
    page.message_box.focus()
    page.tab_to(opener, "Shift+Tab")
    keys.press("Enter")
    expect(page.picker.get_by_role("searchbox")).to_be_focused()
    page.tab_to(page.picker.get_by_role("radio", name=MARKUP))
    keys.press("ArrowDown")
    page.tab_to(page.field("First prompt"))
    keys.insert_text(child)
    page.tab_to(page.picker.get_by_role("button", name="Start", exact=True))
    keys.press("Enter")

    expect(page.started).to_have_text(["ScribeWorking"])
    page.wait_until(lambda: child.requests)
    keys.press("Escape")
    expect(opener).to_be_focused()


def test_a_choice_of_room(page):
    good, full = create_room(page.session, MARKUP), create_room(page.session, "Full", "full")
    page.open_picker()
    page.picker.get_by_role("radio", name="Scribe").check()
    page.field("Room").select_option(label=MARKUP)
    page.start.click()
    expect(page.started).to_contain_text([f"in {MARKUP}"])
    assert len(members(page.session, good)) == 1

    page.field("Room").select_option(label="Full")
    page.field("First prompt").fill("Keep these words.")
    page.start.click()
    expect(page.picker.get_by_role("alert")).to_contain_text("the room is full")
    expect(page.started.first).to_contain_text("Orphaned")
    expect(page.field("First prompt")).to_have_value("Keep these words.")
    assert members(page.session, full) == []
    page.assert_no_markup_ran()


def test_under_a_lock_and_without_room(browser, folder):
    plan = compiled(
        path_hub(SCRIBE) + "entries: {scribe: {role: team/scribe}}\nsession: {locked: true}"
    )
    with web_dsh(folder, plan) as dsh, open_page(browser, conversation(dsh)) as page:
        expect(page.switch).to_be_visible()
        page.open_picker()
        expect(page.picker.get_by_role("alert")).to_contain_text("this plan is locked")
        expect(page.picker.get_by_role("button", name="Start")).to_be_disabled()
        expect(page.field("Room")).to_have_count(0)
