"""DSH's web page in Chromium, showing one conversation of a `Dsh(..., profile="web")`.

with open_page(browser, session) as page:
    page.switch.click()
    page.checkbox("Code review").check()
    assert "subagent_code_review" in page.send().tools
"""

import json
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from support.browser import new_page
from support.dsh import Dsh, Session, wait_until

expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=window.ran=1><b>&amp;"
COMMANDS = "**/api/commands/execute"

# Spares each page DSH's "Preview Notice".
WELCOMED = {"id": "ui-settings-general", "config": {"welcomeNoticeVersion": "2026-09-28.1"}}
# The page gives a request 15 seconds. A busy machine may need longer, and so may a test that holds one.
PATIENT = """{
  const later = setTimeout
  window.setTimeout = (run, ms, ...rest) =>
    later(run, ms === 15_000 && !window.impatient ? 600_000 : ms, ...rest)
}"""


def web_dsh(folder, plan=None, *, rows=(), **options):
    return Dsh(folder, plan, profile="web", rows=[WELCOMED, *rows], **options)


def conversation(dsh, preset=None):
    """Open a session that the sidebar lists."""
    source = """
        const workspaceId = (await ctx.get('workspaceRegistry').create(path)).id
        return (await ctx.get('sessionController').create({ workspaceId, ...rest })).sessionId
    """
    rest = {"agentPreset": preset} if preset else {}
    return Session(dsh, dsh.js(source, path=str(dsh.workspace), rest=rest))


def agents(script):
    return [tool.removeprefix("subagent_") for tool in script.tools if tool.startswith("subagent")]


@contextmanager
def open_page(browser, session, *, prepare=None, **settings):
    """`prepare` gets Playwright's page before it loads anything."""
    with new_page(browser, **settings) as page:
        current = json.dumps(json.dumps({"sessionId": session.id}))
        page.add_init_script(f"localStorage['dsh.sessions.current'] ??= {current}")
        # On a machine with loopback alone, DSH would say "Disconnected".
        page.add_init_script("Object.defineProperty(navigator, 'onLine', { get: () => true })")
        page.add_init_script(PATIENT)
        if prepare:
            prepare(page)
        page.goto(session.dsh.url)
        yield WebPage(page, session)


class WebPage:
    def __init__(self, page, session):
        self.raw, self.session = page, session
        self.dock = page.locator(".obagent-dock")
        self.switch = self.dock.get_by_role("switch")
        self.fold = self.dock.locator(".obagent-bar [aria-expanded]")
        self.picker = page.get_by_role("dialog")
        self.start = self.picker.get_by_role("button", name="Start", exact=True)
        self.started = self.picker.locator(".obagent-started").get_by_role("button")
        self.message_box = page.locator("[role=textbox][contenteditable=true]")

    def move_on(self):
        """Show another conversation, which has had one turn. It is cheaper than a new page."""
        self.raw.unroute_all()
        self.raw.evaluate("window.impatient = false")
        if self.picker.count():
            self.picker.get_by_role("button", name="Close").click()
        self.session = conversation(self.session.dsh)
        first = self.session.run()
        self.raw.get_by_role("treeitem", name=first[:20]).click()
        expect(self.raw.get_by_text(first, exact=True).last).to_be_visible()
        expect(self.fold).to_have_attribute("aria-expanded", "false")
        return self

    def field(self, name):
        return self.picker.get_by_label(name, exact=True)

    def hold_commands(self):
        """The commands that the page sends from now on. None arrives until it is let through."""
        held = []
        self.raw.route(COMMANDS, lambda route: held.append(route))
        return held

    def double_click(self, target):
        """As a hand does it: the page is drawn anew between the two clicks."""
        target.hover()
        for count in (1, 2):
            self.raw.mouse.down(click_count=count)
            self.raw.mouse.up(click_count=count)
            self.raw.evaluate(
                "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
            )

    def faint_texts(self, part):
        """The texts in it that have less contrast than 4.5:1, in either theme."""
        faint, is_dark = {}, "part => getComputedStyle(part).color.match(/\\d+/)[0] > 128"
        for dark in (True, False):
            self.raw.emulate_media(color_scheme="dark" if dark else "light")
            self.wait_until(lambda dark=dark: part.evaluate(is_dark) == dark)
            faint |= part.evaluate(Path(__file__).with_name("contrast.js").read_text())
        return faint

    def checkbox(self, name):
        return self.dock.get_by_role("checkbox", name=name, exact=True)

    def row(self, name):
        box = self.raw.get_by_role("checkbox", name=name, exact=True)
        return self.dock.locator(".obagent-entry", has=box)

    def unfold(self, natives=False):
        self.fold.click()
        if natives:
            self.dock.locator(".obagent-natives > button").click()

    def saved(self):
        expect(self.dock).to_have_attribute("aria-busy", "false")

    def open_picker(self, place="sidebar"):
        self.raw.locator(f".obagent-in-{place}").click()

    def tab_to(self, target, key="Tab"):
        expect(target).to_be_attached()
        for _ in range(40):
            self.raw.keyboard.press(key)
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"{key} never reaches {target}")

    def assert_no_markup_ran(self):
        assert self.raw.locator("img[src=x]").count() == 0
        assert self.raw.evaluate("window.ran") is None

    def send(self, *steps):
        """Type a script into the message box, and wait for its end."""
        script = self.session.dsh.script(*steps)
        self.message_box.fill(script)
        self.message_box.press("Enter")
        self.wait_until(lambda: script.requests)
        self.session.js("await agent.whenIdle(); await ctx.get('sessions').flush(agent.session)")
        return script

    def wait_until(self, condition):
        # Playwright runs the handlers of routes and events only while it is being called.
        wait_until(lambda: self.raw.wait_for_timeout(1) or condition())
