"""The dock shows the host's real state, whatever has happened to the host."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from support import obagent, policy
from support.hub import role
from support.roles import plan_with
from support.web import agents, conversation, open_page, web_dsh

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


def test_a_clicked_preset_means_what_the_next_plan_says(browser, folder):
    def plan(members):
        entries = f"{ONE}, {TWO}, three: {{when: W, persona: P}}, four: {{when: W, persona: P}}"
        return f"session: {{enabled: true, presets: {{team: {members}}}}}\nentries: {{{entries}}}"

    with web_dsh(folder, plan("[one, three]")) as dsh:
        with open_page(browser, session := conversation(dsh)) as page:
            page.unfold()
            page.dock.get_by_role("button", name="team", exact=True).click()
            page.checkbox("three").uncheck()
            page.checkbox("four").check()
            page.saved()
            assert agents(page.send()) == ["four", "one"]

        dsh.restart(plan("[two, three]"))
        assert agents(session.run()) == ["four", "two"]


def test_roles_of_a_new_conversation_are_found_after_a_restart_in_their_first_turn(browser, folder):
    entries = "entries: {scribe: {role: team/scribe}, clerk: {role: team/clerk, %s}}"
    before, after = (
        plan_with(entries % f"limits: {{maxTurns: {turns}}}", role(), role("clerk"))
        for turns in (5, 6)
    )
    with web_dsh(folder, before) as dsh:
        with open_page(browser, conversation(dsh)) as page:
            expect(page.switch).to_be_visible()
            page.open_picker()
            for name in ("Clerk", "Scribe"):
                page.picker.get_by_role("radio", name=name).check()
                page.field("Label").fill(f"{name} at work")
                page.field("First prompt").fill(child := dsh.script(dsh.hang))
                page.start.click()
                expect(page.picker.get_by_role("status")).to_be_visible()
                page.wait_until(lambda child=child: child.requests)
        assert len(dsh.model.requests) == 2

        dsh.restart(after)

        with open_page(browser, conversation(dsh)) as page:
            page.raw.get_by_role("treeitem", name="Clerk at work").click()
            page.open_picker("header")
            rows = page.picker.get_by_role("listitem")
            expect(page.started).to_contain_text(["Stopped", "Outdated"])
            expect(rows).to_contain_text(["DSH stopped during its turn.", "Its entry has changed"])
            expect(rows.last).to_contain_text("start a role above")
            page.started.first.click()
            expect(page.dock).to_have_count(0)
            expect(page.raw.get_by_text(child).last).to_be_visible()
