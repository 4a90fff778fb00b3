"""What the dock says about the rules that bind an entry."""

from playwright.sync_api import expect

from support.web import conversation, open_page, web_dsh

POLICY = """
session: {enabled: true}
gates:
  keys: {read: [//private-folder/keys/], appliesTo: [docs, host-children]}
  pushing: {run: [git push], appliesTo: main}
entries:
  docs:
    name: Docs
    when: W
    persona: P
    permission: full
    only: {read: [./, //private-folder/], write: [docs/, "<b>.md"], fetch: []}
"""


def test_an_entry_shows_its_own_lists_and_the_gates_that_bind_it(browser, folder):
    with web_dsh(folder, POLICY) as dsh, open_page(browser, conversation(dsh)) as page:
        page.dock.get_by_role("button", name="Agents").click()
        rows = page.dock.locator(".obagent-entry")

        expect(rows.filter(has_text="Docs").locator(".obagent-rules")).to_have_text(
            "Reads only ./, //… · Writes only <b>.md, docs/ · Fetches nothing · Gates: keys"
        )
        expect(rows.filter(has_text="Code review")).to_be_visible()
        expect(rows.filter(has_text="Code review").locator(".obagent-rules")).to_have_count(0)
