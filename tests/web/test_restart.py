"""The dock shows the host's real state, whatever has happened to the host."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from support import obagent, policy
from support.web import conversation, open_page, web_dsh

ONE = "one: {name: One, when: W, persona: P}"
TWO = "two: {name: Two, when: W, persona: P}"


def install(dsh, body, *flags, path="team.yml"):
    result = obagent(
        ["host", "install", policy(body, path), "--yes", "--dsh-home", dsh.home, *flags]
    )
    assert result.exit_code == 0, result.output


def test_two_conversations_keep_separate_selections_across_a_restart(browser, folder):
    with web_dsh(folder, f"entries: {{{ONE}, {TWO}}}") as dsh:
        titles = {}
        with open_page(browser, first := conversation(dsh)) as page:
            page.switch.click()
            page.checkbox("One").check()
            page.saved()
            titles["One"] = page.send()
        with open_page(browser, second := conversation(dsh)) as page:
            expect(page.switch).not_to_be_checked()
            page.switch.click()
            page.checkbox("Two").check()
            page.saved()
            titles["Two"] = page.send()

        dsh.restart()

        with open_page(browser, second) as page:
            for session, mine, other in [(first, "One", "Two"), (second, "Two", "One")]:
                page.raw.get_by_role("treeitem", name=titles[mine][:20]).click()
                page.session = session
                expect(page.fold).to_contain_text(mine)
                page.unfold()
                expect(page.checkbox(mine)).to_be_checked()
                expect(page.checkbox(other)).not_to_be_checked()
                offered = {"subagent_one", "subagent_two"} & {*page.send().tools}
                assert offered == {f"subagent_{mine.lower()}"}


def test_an_open_page_follows_the_host_to_another_plan(browser, folder):
    # After a restart of this wheel, DSH's hot reloading blanks an open page, with or without us.
    dsh = web_dsh(folder, rows=[{"id": "client-hmr", "disabled": True}])
    install(dsh, f"entries: {{{ONE}, {TWO}}}")
    with dsh, open_page(browser, conversation(dsh)) as page:
        dsh.port = urlsplit(dsh.url).port
        page.switch.click()
        page.checkbox("One").check()
        page.checkbox("Two").check()
        page.saved()
        page.send()
        expect(page.dock).to_contain_text("The default plan, from team.yml")

        install(dsh, f"entries: {{{TWO}}}", "--workspace", dsh.workspace, path="app.yml")
        expect(page.dock).to_contain_text("Another plan is installed.")
        expect(page.checkbox("One")).to_be_checked()

        dsh.stop()
        expect(page.dock.get_by_role("alert")).to_contain_text("Can't read")
        expect(page.switch).to_be_disabled()
        dsh.start()
        expect(page.dock).to_contain_text("This workspace's plan, from app.yml")
        expect(page.checkbox("One")).to_have_count(0)
        expect(page.checkbox("Two")).to_be_checked()
        page.checkbox("Code review").check()
        page.saved()
        assert {"subagent_two", "subagent_code_review"} <= {*page.send().tools}

        page.fold.click()  # Folded, it doesn't poll.
        locked = f"session: {{locked: true, enabled: true}}\nentries: {{{TWO}}}"
        install(dsh, locked, "--workspace", dsh.workspace, path="app.yml")
        dsh.restart()
        expect(page.fold).to_contain_text("Locked")
        page.unfold(natives=True)
        expect(page.switch).to_be_disabled()
        expect(page.checkbox("Two")).not_to_be_checked()
        expect(page.dock.locator("input[type=checkbox]:enabled")).to_have_count(0)
        assert "subagent_two" not in page.send().tools


def test_a_conversation_that_runs_as_an_entry(browser, folder):
    dsh = web_dsh(folder, f"entries: {{{ONE}}}", env={"OBAGENT_AGENT": "one"})
    with dsh, open_page(browser, conversation(dsh)) as page:
        expect(page.fold).to_contain_text("This conversation runs as One")
        expect(page.switch).to_be_disabled()
