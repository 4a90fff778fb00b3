"""The dock, in Chromium, against the real DSH."""

import re

import pytest
from playwright.sync_api import expect

from support.dsh import call
from support.web import COMMANDS, MARKUP, agents, conversation, open_page, web_dsh

HELPERS = [f"helper_{letter}" for letter in "abcdef"]
POLICY = f"""
host: {{tools: [mcp__tracker__get]}}
capabilities: {{issues.read: [mcp__tracker__get]}}
session:
  presets: {{pair: [code_review, helper_a]}}
entries:
  code_review: {{selected: false, model: deepseek-official/deepseek-v4-pro}}
  general: {{selected: false}}
  agents_control: {{selected: false}}
  agents_list: {{selected: false}}
  agent_authoring: {{selected: false}}
  triage: {{name: Triage, when: W, persona: P, capabilities: [issues.read]}}
  marked: {{name: {MARKUP!r}, description: {MARKUP!r}, when: W, persona: P}}
""" + "".join(f"  {id}: {{when: W, persona: P}}\n" for id in HELPERS)


@pytest.fixture(scope="module")
def dsh(browser, tmp_path_factory):
    with web_dsh(tmp_path_factory.mktemp("dock"), POLICY) as running:
        yield running


@pytest.fixture
def page(browser, dsh):
    with open_page(browser, conversation(dsh)) as opened:
        yield opened


def test_the_switch_and_a_tick_change_the_very_next_request(page):
    switch = page.raw.get_by_role("switch", name="Agents", exact=True)
    expect(switch).not_to_be_checked()
    expect(page.dock.get_by_role("checkbox")).to_have_count(0)
    assert page.dock.bounding_box()["height"] <= 36
    assert agents(page.send()) == []

    switch.click()
    page.checkbox("Code review").check()
    page.saved()
    assert agents(page.send()) == ["code_review"]

    switch.click()
    page.saved()
    expect(page.dock.get_by_role("checkbox")).to_have_count(0)
    assert agents(page.send()) == []

    switch.click()
    page.saved()
    assert agents(page.send()) == ["code_review"]

    page.checkbox("Code review").uncheck()
    page.saved()
    assert agents(page.send()) == []


def test_clicks_made_while_the_host_is_slow_all_count(page):
    page.switch.click()
    page.saved()
    held = []
    page.raw.route(COMMANDS, lambda route: route.continue_() if held else held.append(route))

    for id in HELPERS:
        page.checkbox(id).check()
    page.checkbox("helper_a").uncheck()
    page.checkbox("helper_c").uncheck()
    page.switch.click()
    expect(page.dock).to_have_attribute("aria-busy", "true")
    held[0].continue_()
    page.saved()

    expect(page.switch).not_to_be_checked()
    assert agents(page.send()) == []
    page.switch.click()
    page.saved()
    assert agents(page.send()) == ["helper_b", "helper_d", "helper_e", "helper_f"]


def test_it_follows_a_typed_command_and_another_tab(browser, page):
    expect(page.fold).to_have_text("AgentsOff")
    page.session.command("/ob select helper_a")
    expect(page.fold).to_have_text("Agentshelper_a")

    with open_page(browser, page.session) as other:
        other.unfold()
        other.checkbox("helper_b").check()
        expect(page.fold).to_have_text("Agentshelper_a, helper_b")


def test_a_click_that_fails_is_taken_back(page):
    page.switch.click()
    page.saved()
    page.raw.route(COMMANDS, lambda route: route.fulfill(status=500), times=1)

    page.checkbox("helper_a").click()

    expect(page.dock.get_by_role("alert")).to_be_visible()
    expect(page.checkbox("helper_a")).not_to_be_checked()
    page.checkbox("helper_b").check()
    page.saved()
    expect(page.dock.get_by_role("alert")).to_have_count(0)
    assert agents(page.send()) == ["helper_b"]


def test_a_failed_tick_does_not_keep_the_switch_on(page):
    page.switch.click()
    page.saved()
    held = []
    page.raw.route(COMMANDS, lambda route: held.append(route), times=2)

    page.checkbox("helper_a").click()
    page.checkbox("helper_b").click()
    page.switch.click()
    for _ in range(2):
        page.wait_until(lambda: held)
        held.pop().fulfill(status=500)
    page.saved()

    assert page.session.command("/ob status")["text"].startswith("obagent is off")


def test_what_the_rows_say(page):
    page.unfold()
    expect(page.checkbox("Code review")).to_be_disabled()
    expect(page.dock).to_contain_text("The plan that DSH was started with")
    page.switch.click()
    expect(page.row("Code review")).to_contain_text("One-shot · deepseek-v4-pro")
    expect(page.row("Code review").locator("[data-tone]")).to_have_text(["read", "git read"])
    expect(page.row("General helper")).to_contain_text("Continuable · same model")
    expect(page.row("General helper")).to_contain_text("shell")

    expect(page.row(MARKUP).locator("p")).to_have_text(MARKUP)
    page.checkbox(MARKUP).check()
    expect(page.fold).to_contain_text(MARKUP)
    page.assert_no_markup_ran()

    page.checkbox("General helper").check()
    expect(page.checkbox("Workflow")).to_have_count(0)
    page.dock.get_by_role("button", name="DSH's own tools 1 of 6").click()
    expect(page.row("Agent control")).to_contain_text("On for follow-ups")
    expect(page.row("The host's own subagents")).to_contain_text("shell")


def test_presets_and_the_filter(page):
    page.switch.click()
    page.checkbox("helper_f").check()
    preset = page.dock.get_by_role("button", name="pair", exact=True)
    expect(preset).to_have_attribute("aria-pressed", "false")
    preset.click()
    expect(preset).to_have_attribute("aria-pressed", "true")

    search = page.dock.get_by_role("searchbox")
    search.fill("SHELL script")
    expect(page.dock.locator("label")).to_have_text(["Workflow"])
    search.fill("nothing has this")
    expect(page.dock).to_contain_text("No agents to show.")
    search.fill("helper_b")
    page.checkbox("helper_b").check()
    page.saved()
    assert agents(page.send()) == ["code_review", "helper_a", "helper_b"]


def test_by_keyboard_alone(page):
    keys = page.raw.keyboard
    expect(page.switch).to_be_visible()
    page.message_box.focus()
    page.tab_to(page.switch, "Shift+Tab")
    keys.press("Space")
    page.tab_to(page.checkbox("Code review"))
    keys.press("Space")
    page.saved()
    expect(page.checkbox("Code review")).to_be_focused()
    page.tab_to(page.dock.get_by_role("button", name=re.compile("DSH's own tools")))
    keys.press("Enter")
    page.tab_to(page.checkbox("Workflow"))
    keys.press("Space")
    keys.press("Escape")

    expect(page.fold).to_be_focused()
    expect(page.fold).to_have_attribute("aria-expanded", "false")
    page.saved()
    assert {"subagent_code_review", "workflow"} <= {*page.send().tools}


def test_in_chinese_and_the_dark_on_a_phone(browser, dsh):
    settings = {
        "locale": "zh-CN",
        "color_scheme": "dark",
        "viewport": {"width": 390, "height": 760},
    }
    with open_page(browser, conversation(dsh, "minimal"), **settings) as page:
        page.raw.get_by_role("switch", name="智能体").click()
        expect(page.row("Triage")).to_contain_text("不可用：此宿主没有提供 issues.read 的工具")
        page.dock.get_by_role("button", name="DSH 自带工具").click()
        expect(page.row("Workflow")).to_contain_text("不可用：此宿主没有它所需的任何工具")

        overflow = "list => list.scrollWidth - list.clientWidth"
        assert page.dock.locator(".obagent-entries").evaluate(overflow) == 0
        red = page.dock.evaluate("dock => getComputedStyle(dock).color.match(/\\d+/)[0]")
        assert int(red) > 200


def test_an_unavailable_entry_says_why_until_its_tool_arrives(page, dsh):
    page.switch.click()
    expect(page.row("Triage")).to_contain_text("Unavailable: this host has no tool for issues.read")
    expect(page.checkbox("Triage")).to_be_disabled()

    dsh.add_tool("mcp__tracker__get")

    page.checkbox("Triage").check()
    page.saved()
    assert agents(page.send()) == ["triage"]


def test_the_last_of_500_entries(browser, folder):
    entries = "".join(f"  agent_{number:03}: {{when: W, persona: P}}\n" for number in range(500))
    with (
        web_dsh(folder, f"entries:\n{entries}") as dsh,
        open_page(browser, conversation(dsh)) as page,
    ):
        page.switch.click()
        page.checkbox("agent_499").check()
        page.saved()
        assert "agent_499" in agents(page.send())


def test_model_made_entries(browser, page, dsh):
    page.session.command("/ob select agent_authoring")
    fields = {"id": "scout", "name": MARKUP + "!", "whenPrompt": "W", "identityPrompt": "P"}
    assert not page.send(call("agent_create", **fields)).results[0].is_error
    expect(page.fold).to_contain_text(MARKUP + "!")
    page.unfold()
    expect(page.row(MARKUP + "!")).to_contain_text("Model-made")
    page.checkbox("helper_a").check()
    page.saved()
    assert agents(page.send()) == ["helper_a", "scout"]
    page.assert_no_markup_ran()

    with open_page(browser, conversation(dsh)) as other:
        other.switch.click()
        expect(other.checkbox(MARKUP + "!")).not_to_be_checked()
        other.checkbox(MARKUP + "!").check()
        other.saved()
        assert agents(other.send()) == ["scout"]

        update = call("agent_update", id="scout", identityPrompt="Another.")
        assert not page.send(update).results[0].is_error
        expect(other.row(MARKUP + "!")).to_contain_text("Changed elsewhere")
        expect(other.checkbox(MARKUP + "!")).not_to_be_checked()
        assert agents(other.send()) == []
