"""DSH's own page works on, whatever is wrong with obagent's part of it."""

import subprocess

import pytest
from playwright.sync_api import expect

from support.dsh import Dsh
from support.web import conversation, open_page, web_dsh

SCRIPT = {"content_type": "text/javascript"}
THROWS = "export function apply() { throw new Error('a fault') }"
FAULTS = {
    "a module is missing": ("ui/entries.js", {"status": 404}),
    "a module is cut off": ("ui/words.js", {"body": "export {", **SCRIPT}),
    "the start throws": ("ui/main.js", {"body": THROWS, **SCRIPT}),
    "the style is missing": ("ui/style.css", {"status": 404}),
    "the host fails": ("dock?*", {"status": 503}),
    "drawing throws": ("dock?*", {"json": {"enabled": True}}),
}


@pytest.fixture(scope="module")
def dsh(browser, tmp_path_factory):
    with web_dsh(tmp_path_factory.mktemp("faults"), "") as running:
        yield running


def assert_that_dsh_works_without_the_dock(page):
    script = page.send("An answer from the model.")
    expect(page.raw.get_by_text("An answer from the model.").first).to_be_visible()
    expect(page.switch).to_have_count(0)
    assert "subagent" not in script.tools


@pytest.mark.parametrize(("path", "answer"), FAULTS.values(), ids=FAULTS)
def test_a_fault_in_the_page(browser, dsh, path, answer):
    hits = []

    def prepare(page):
        page.route(f"**/api/obagent/{path}", lambda route: hits.append(route.fulfill(**answer)))

    with open_page(browser, conversation(dsh), prepare=prepare) as page:
        page.wait_until(lambda: hits)
        assert_that_dsh_works_without_the_dock(page)


@pytest.mark.parametrize("how", ["damaged", "switched off"])
def test_without_the_host_side(browser, folder, how):
    rows = [{"id": "obagent-web", "disabled": how == "switched off"}]
    dsh = web_dsh(folder, "", rows=rows)
    if how == "damaged":
        (dsh.patch.parent / "plugin/web/dock-state.mjs").write_text("export {")
    with dsh, open_page(browser, conversation(dsh)) as page:
        assert_that_dsh_works_without_the_dock(page)


def test_no_style_reaches_past_our_own_elements(browser, dsh):
    with open_page(browser, conversation(dsh)) as page:
        expect(page.switch).to_be_visible()
        selectors = page.raw.locator("link[href*=obagent][rel=stylesheet]").evaluate("""link => {
            const within = (parent) => [...parent.cssRules].flatMap((rule) =>
                rule.selectorText?.replace(/\\(.*?\\)/g, '').split(', ') ?? within(rule))
            return within(link.sheet)
        }""")
        assert len(selectors) > 50
        assert [one for one in selectors if not one.startswith(".obagent-")] == []

        page.open_picker()
        expect(page.picker).to_contain_text("This plan has no roles.")


def test_a_profile_with_no_browser_says_nothing_of_it(folder):
    with Dsh(folder, "", profile="headless") as dsh:
        done = subprocess.run(
            [*dsh.command_line(), dsh.script("Hello.")],
            cwd=dsh.workspace,
            env=dsh.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "Hello.", "")
