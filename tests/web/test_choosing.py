"""The model gets what the person chose and no more, and the dock says so, whatever goes wrong."""

import sys
from pathlib import Path
from threading import Event

import pytest
from playwright.sync_api import expect

from support.authoring import create
from support.dsh import call, delegate, refused
from support.web import COMMANDS, agents, conversation, open_page, web_dsh

POLICY = """
host: {tools: [mcp__bugs__get]}
capabilities: {issues.read: [mcp__bugs__get]}
session:
  presets: {pair: [shell_00, shell_01]}
entries:
  code_review: {selected: false}
  general: {selected: false}
  agents_control: {selected: false}
  agents_list: {selected: false}
  agent_authoring: {selected: false}
  triage: {name: Triage, when: W, persona: P, capabilities: [issues.read]}
""" + "".join(f"  shell_{n:02}: {{when: W, persona: P, permission: full}}\n" for n in range(60))
STATE = "**/api/obagent/dock?*"


@pytest.fixture(scope="module")
def dsh(browser, tmp_path_factory):
    with web_dsh(tmp_path_factory.mktemp("choosing"), POLICY) as running:
        yield running


@pytest.fixture
def new_conversation(browser, dsh):
    with open_page(browser, conversation(dsh)) as opened:
        yield opened


def selected(page, names):
    page.session.command(f"/ob select {names}")
    expect(page.switch).to_be_checked()
    page.unfold()


def test_a_double_click_ticks_nothing(new_conversation):
    page, sent = new_conversation, []
    page.raw.on("request", lambda r: "commands/execute" in r.url and sent.append(r.post_data))
    page.double_click(page.switch)
    page.saved()
    page.fold.click()
    page.double_click(page.fold)
    page.double_click(page.dock.locator(".obagent-natives > button"))
    page.saved()

    expect(page.dock.get_by_role("checkbox", checked=True)).to_have_count(0)
    assert len(sent) == 1 and "/ob on" in sent[0]
    page.checkbox("shell_59").click()
    page.saved()
    assert agents(page.send()) == ["shell_59"]


def test_unticking_one_agent_changes_no_other(page):
    selected(page, "agent_authoring,shell_00")
    assert not page.session.run(create("scout", modes=["continuable"])).results[0].is_error
    before = {*page.session.run().tools}

    page.checkbox("shell_00").uncheck()
    page.saved()
    assert {*page.send().tools} == before - {"subagent_shell_00"}

    page.checkbox("scout").uncheck()
    page.checkbox("scout").check()
    page.saved()
    assert {*page.send().tools} - before == {"send_message", "interrupt_agent"}


def test_add_and_remove_as_typed(dsh):
    session = conversation(dsh)
    for line in (
        "on",
        "add pair, shell_02",
        "remove shell_01 shell_03",
        "remove pair",
        "add shell_00",
    ):
        assert session.command(f"/ob {line}")["kind"] == "success"
    for line in ("add", "remove -", "add shell_04,typo", "remove shell_02,typo"):
        assert session.command(f"/ob {line}")["kind"] == "error"
    assert agents(session.run()) == ["shell_00", "shell_02"]

    session.command("/ob select shell_01")
    assert agents(session.run()) == ["shell_01"]


def test_a_tab_that_is_behind_brings_nothing_back(page):
    selected(page, "shell_00")
    held = page.hold_commands()
    page.checkbox("shell_01").check()
    page.wait_until(lambda: held)
    page.session.command("/ob remove shell_00")
    page.session.command("/ob off")
    held.pop().continue_()
    page.saved()

    assert page.session.command("/ob")["text"].startswith(
        "obagent is off. Selected for when it is on: shell_01.\n"
    )


def test_a_slow_host_shows_nothing_as_off_before_it_is(page):
    selected(page, "pair")
    held = page.hold_commands()
    page.checkbox("shell_01").uncheck()
    expect(page.row("shell_01")).to_contain_text("Still on")
    expect(page.fold).to_have_text("Agentsshell_00, shell_01")
    page.wait_until(lambda: held)
    held.pop().continue_()
    expect(page.fold).to_have_text("Agentsshell_00")

    page.switch.click()
    expect(page.fold).to_have_text("AgentsTurning agents off…")
    expect(page.switch).to_be_checked()
    expect(page.message_box).to_have_count(0)  # It takes no text, and sends none.
    page.wait_until(lambda: held)
    held.pop().continue_()
    assert agents(page.send()) == []
    expect(page.fold).to_have_text("AgentsOff")


def test_a_save_that_hangs_is_given_up(page):
    selected(page, "shell_00")
    page.hold_commands()
    page.raw.evaluate("window.impatient = true")
    page.switch.click()

    alert = page.dock.get_by_role("alert")
    expect(alert).to_contain_text("DSH didn't confirm that change", timeout=60_000)
    expect(page.switch).to_be_checked()
    expect(page.fold).to_have_text("Agentsshell_00")
    expect(page.message_box).to_be_editable()


def test_a_lost_connection_is_told_in_plain_words_until_it_is_back(page):
    selected(page, "-")
    alert = page.dock.get_by_role("alert")
    for path in (COMMANDS, STATE):
        page.raw.route(path, lambda route: route.abort())
    # The dock may notice first, and then takes no click.
    page.checkbox("shell_00").dispatch_event("click")
    expect(alert).to_have_text("Can't read this conversation's agents from DSH. Trying again…")
    page.saved()

    page.raw.unroute(STATE)
    expect(alert).to_have_count(0)
    page.checkbox("shell_00").click()
    expect(alert).to_contain_text("DSH didn't confirm that change.")
    page.session.command("/ob add shell_00")
    expect(alert).to_have_count(0)


def test_a_model_made_namesake_is_marked_and_found(page):
    selected(page, "agent_authoring,code_review")
    assert not page.session.run(create("twin", name="Code review")).results[0].is_error

    expect(page.fold).to_contain_text("Code review (code_review), Code review (twin@")
    expect(page.fold).to_contain_text("[model-made]")
    page.dock.get_by_role("searchbox").fill("model-made")
    expect(page.dock.locator("label", has_text="twin@")).to_have_count(1)
    expect(page.checkbox("Code review (code_review)")).to_have_count(0)


def test_the_filter_is_near_and_every_text_is_legible(page):
    selected(page, "general")
    expect(page.checkbox("shell_59")).to_be_attached()
    page.message_box.focus()
    page.raw.keyboard.press("Shift+Tab")
    expect(page.dock.get_by_role("searchbox")).to_be_focused()

    expect(page.row("General helper").locator("[data-tone=warning]").first).to_be_visible()
    assert page.faint_texts(page.dock) == {}


def test_the_whole_answer_to_a_command_is_shown(new_conversation):
    page = new_conversation
    expect(page.switch).to_be_visible()
    refusal = page.session.command("/ob select typo")["text"]
    for line, answer in {"/rolehub list": "restart DSH.", "/ob select typo": refusal}.items():
        page.message_box.fill(line)
        page.message_box.press("Enter")
        expect(page.dock.locator(".obagent-answer")).to_contain_text(answer)

    page.send()
    expect(page.dock.locator(".obagent-answer")).to_have_count(0)
    row = page.raw.locator(".obagent-answer[data-kind=error]").last
    expect(row).to_contain_text(refusal)
    assert row.evaluate("row => row.scrollWidth <= row.clientWidth && row.clientHeight > 40")
    page.raw.get_by_text("This plan has no roles.").click()
    expect(page.raw.get_by_text("For more, run")).to_be_visible()


def test_a_change_during_a_slow_first_turn(new_conversation, dsh):
    page, go_on = new_conversation, Event()
    selected(page, "shell_00")
    late = delegate("subagent_shell_00", "Go.")
    script = dsh.script(lambda _: go_on.wait(90) and late)
    page.message_box.fill(script)
    page.message_box.press("Enter")
    page.wait_until(lambda: script.requests)

    page.checkbox("shell_00").uncheck()
    page.checkbox("shell_01").check()
    page.saved()
    go_on.set()
    page.wait_until(lambda: len(script.requests) == 2)

    assert [agents(request) for request in script.requests] == [["shell_00"], ["shell_01"]]
    assert script.results[0].is_error and "shell_00" in script.results[0].text


def test_an_mcp_server_that_connects_late_shows_in_the_folded_dock(page, dsh):
    page.session.command("/ob select triage")
    expect(page.fold).to_have_text("AgentsNone selected")
    assert agents(page.session.run()) == []

    server = [str(Path(__file__).parents[1] / "plugin/mcp_server.py")]
    config = {"serverName": "bugs", "transport": "stdio", "command": sys.executable, "args": server}
    row = {"name": "@deepseek-ai/dsh-mcp-client", "config": config}
    dsh.js("await ctx.get('loader').create(row)", row=row)

    expect(page.fold).to_have_text("AgentsTriage")
    child = dsh.script([call("mcp__bugs__get"), call("read", file_path="a.txt")])
    page.send(delegate("subagent_triage", child))
    assert child.results[0].text == "No bugs." and refused(child.results[1])
