"""The page of `show --format html`, in Chromium."""

# ruff: noqa: F811

import json
from hashlib import sha256
from pathlib import Path

import pytest
from inline_snapshot import snapshot
from playwright.sync_api import expect

from support import ROOT, compiled, obagent, policy
from support.browser import browser, new_page, page  # noqa: F401
from support.hub import hub, path_hub, role  # noqa: F401

TEAM = """
session: {enabled: true}
segments:
  house: {text: Never paste card numbers.}
gates:
  hands_off: {capabilities: [filesystem.write], appliesTo: main}
  confirm: {action: ask, tools: [web_search]}
entries:
  general: {selected: false}
  fixer:
    when: Call it to fix a bug.
    persona: "\\nFix it in {{ cwd }}.\\n\\n\\tThen stop."
    capabilities: [filesystem.read, filesystem.write]
    model: acme/large
    limits: {maxTurns: 7}
    selected: true
"""
MARKUP = (
    "</pre></script><script>document.title=1</script><img src=//x onerror=alert(1)>\"'&amp;{{ 7 }}"
)
# The lowest contrast, by WCAG's formula, of any text against what is behind it.
LOWEST_CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((n) => n / 255)
      .map((n) => (n <= 0.04045 ? n / 12.92 : ((n + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body *")]
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def written(flags=""):
    result = obagent(f"show --format html {flags}")
    assert result.exit_code == 0, result.stderr
    Path("page.html").write_bytes(result.stdout_bytes)
    return Path("page.html").resolve().as_uri()


def many(count):
    powers = ("[filesystem.read]", "[filesystem.write]", "[]", "[filesystem.read, web.search]")
    rows = (
        f"  agent_{n:03}: {{when: Always., persona: Number {n}., capabilities: {powers[n % 4]}}}\n"
        for n in range(count)
    )
    return "entries:\n" + "".join(rows)


def powers(page, agent):
    headings = page.locator("#matrix thead button span").all_text_contents()
    row = page.locator("#matrix tr", has=page.get_by_role("link", name=agent, exact=True))
    marks = row.locator("td").evaluate_all("cells => cells.map(c => c.firstChild?.ariaLabel)")
    return {heading: mark for heading, mark in zip(headings, marks[1:], strict=False) if mark}


def branches(page):
    """Each branch as its root, its arrow's label, its agents, and the powers that it adds."""
    return page.locator(".tree li").evaluate_all("""limbs => limbs.map(limb => [
      limb.closest(".tree").querySelector(".root").textContent,
      limb.querySelector(".edge").textContent,
      ...["a", ".gained"].map(part => [...limb.querySelectorAll(part)].map(n => n.textContent)),
    ])""")


def shown(page):
    return page.locator("#matrix tbody tr:visible th a").all_text_contents()


def focused(page):
    return page.evaluate("document.activeElement.textContent").split()[0]


def test_the_matrix_tells_own_powers_from_asked_and_delegated_ones(page):
    policy(TEAM)
    page.goto(written())
    own = dict.fromkeys(["read", "fetch", "git read"], "has it") | {"search": "asks first"}
    assert powers(page, "main") == own | {"write": "through a child"}
    assert powers(page, "fixer") == {"read": "has it", "write": "has it"}
    page.goto(written("--off"))
    assert powers(page, "main") == own


def test_the_picture_shows_who_starts_whom_and_what_main_gains(page):
    policy(TEAM)
    page.goto(written())
    assert branches(page) == [
        ["main", "can start", ["fixer"], ["write"]],
        ["main", "can start", ["model-made agents"], []],
        ["main", "if selected", ["general", "DSH's own children"], ["write", "shell", "git write"]],
        ["main", "if selected", ["code_review"], []],
    ]
    policy("session: {locked: true}\n")
    page.goto(written())
    assert [(root, agents) for root, _, agents, _ in branches(page)] == [
        ("main", []),
        ("nobody", ["general", "DSH's own children"]),
        ("nobody", ["code_review"]),
    ]


def test_an_agent_opens_with_its_tools_limits_and_exact_prompts(page):
    policy(TEAM)
    page.goto(written() + "#agent-fixer")
    card = page.locator("#agents details[open]")
    assert card.locator("code").all_text_contents() == [
        *("edit", "glob", "grep", "read", "read_image", "write"),
        *("subagent_fixer", "acme/large", "maxTurns 7"),
    ]
    prompts = ["Call it to fix a bug.", "\nFix it in {{cwd}}.\n\n\tThen stop."]
    assert card.locator("pre").all_text_contents() == prompts
    main = json.loads(obagent("show --agent main --format json").stdout)
    assert page.locator("#agent-main pre").text_content() == main["prompt"]
    expect(page.locator("#rules")).to_contain_text("Never paste card numbers.")
    lost = "links => links.filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.href)"
    assert page.locator("a").evaluate_all(lost) == []


def test_a_role_is_started_by_a_person_and_shows_its_source(page, hub):
    hub.publish(role("scribe"))
    plan = compiled(hub.settings() + "entries: {scribe: {role: team/scribe}}")
    page.goto(written() + "#agent-scribe")
    assert ["a person", "can start", ["scribe"], []] in branches(page)
    scribe = plan.entries["scribe"].role
    skills = [text.render() for skill in scribe.skills.values() for text in skill.files.values()]
    assert skills
    for text in ("team/scribe@1.0.0", scribe.bundle_digest, "Take careful notes.", *skills):
        expect(page.locator("#agents details[open]")).to_contain_text(text)


def states(page):
    rows = page.locator("#matrix tbody tr")
    return dict(rows.evaluate_all("rs => rs.map(r => [0, 1].map(n => r.cells[n].textContent))"))


@pytest.mark.parametrize(
    ("session", "selected", "starter", "state"),
    [
        ("{}", False, "a person", "on"),
        ("{enabled: true}", False, "a person", "on"),
        ("{enabled: true, locked: true}", True, "a person", "on"),
        ("{enabled: true, locked: true}", False, "nobody", "off"),
        ("{locked: true}", True, "nobody", "off"),
    ],
)
def test_a_role_is_on_just_where_a_person_can_start_it(page, session, selected, starter, state):
    entry = json.dumps({"role": "team/scribe", "selected": selected})
    policy(f"{path_hub(role('scribe'))}session: {session}\nentries: {{scribe: {entry}}}")
    page.goto(written())
    assert states(page)["scribe"] == state
    assert [root for root, _, agents, _ in branches(page) if "scribe" in agents] == [starter]


def test_the_filter_finds_powers_roles_and_purposes(page):
    auditor = "  security_auditor: {role: team/scribe}\n"
    policy(path_hub(role("scribe")) + TEAM + auditor)
    page.goto(written())
    for words, agents in {
        "shell": ["general", "DSH's own children"],
        "network": ["main", "general", "DSH's own children"],
        "security-auditor": ["security_auditor"],
        "team/scribe": ["security_auditor"],
        "bug": ["fixer"],
    }.items():
        page.fill("#words", words)
        assert shown(page) == agents, words


@pytest.mark.parametrize(
    ("place", "match"),
    [
        ("#agent-agent_150", "#agent-agent_003"),
        ("#rules", "#agent-agent_003"),
        ("#powers", "#matrix tbody tr:visible"),
        ("#delegation", "#where th a:visible >> nth=0"),
    ],
)
def test_a_match_is_in_view_wherever_the_reader_was(page, place, match):
    policy(many(200))
    page.goto(written())
    page.locator("#powers .panel").evaluate("panel => panel.scrollTop = 3000")
    page.locator(place).evaluate("place => place.scrollIntoView()")
    page.keyboard.press("/")
    page.keyboard.type("agent_003")
    found = page.locator(match)
    expect(found).to_be_in_viewport(ratio=1)
    expect(found).to_contain_text("agent_003")
    assert found.bounding_box()["y"] >= page.locator(".bar").bounding_box()["height"]


def test_two_reports_are_told_apart(page):
    for folder, body in (("billing", TEAM), ("search", "")):
        compiled(body, f"{folder}/policy.yml")
        page.goto(written(f"{folder}/policy.yml"))
        digest = sha256(Path(folder, "policy.plan.json").read_bytes()).hexdigest()
        assert page.title().startswith(f"{folder}/policy.yml")
        expect(page.locator("header")).to_contain_text(f"{folder}/policy.yml plan {digest[:12]}")


def test_on_a_phone_the_heading_leaves_the_panel_to_the_rows(browser):
    bound = "host: {tools: [mcp__a]}\ncapabilities: {customer-records.export-all: [mcp__a]}\n"
    policy(bound + many(40))
    with new_page(browser, viewport={"width": 375, "height": 667}) as page:
        page.goto(written())
        head, panel = (page.locator(s).bounding_box() for s in ("#matrix thead", "#powers .panel"))
        assert head["height"] <= panel["height"] / 4
        expect(page.locator("#matrix tbody th").nth(4)).to_be_in_viewport(ratio=1)


def follow(page, agent, power):
    """Click an agent's mark, and return the cells of the row that it leads to."""
    column = page.locator("#matrix thead button span").all_text_contents().index(power) + 1
    row = page.locator("#matrix tr", has=page.get_by_role("link", name=agent, exact=True))
    row.locator("td").nth(column).locator("a").click()
    expect(page.locator("tr:target th")).to_be_in_viewport()
    expect(page.locator("tr:target th")).to_contain_text(agent)
    return [" ".join(text.split()) for text in page.locator("tr:target td").all_text_contents()]


def test_each_power_of_a_team_leads_to_its_tools_and_rule(page):
    page.goto(written(f"'{ROOT}/examples/team/policy.yml'"))
    assert follow(page, "triage", "issues.read")[1:] == snapshot(
        [
            "mcp__github__get_issue mcp__github__list_issues mcp__github__search_issues",
            "its entry asks for issues.read",
        ]
    )
    assert follow(page, "main", "issues.write")[1:] == snapshot(
        [
            "mcp__github__add_issue_comment mcp__github__create_issue",
            "a person is asked, by confirm_github",
        ]
    )
    assert follow(page, "general", "write")[1:] == [
        "edit write",
        "it comes with its permission: full",
    ]
    page.locator("tr:target").get_by_role("link", name="agent_files").click()
    expect(page.locator("tr:target")).to_contain_text("AGENTS.md")
    no_child = "No child has it, as it is not in allowlists.capabilities"
    expect(page.locator("[data-power='network.fetch']")).to_contain_text(no_child)
    expect(page.locator("#rules dl")).to_contain_text("issues.read room.message")
    assert page.locator("#matrix .mark:not([href])").count() == 0


RULES = """
host: {targets: [dsh, claude-code]}
session: {enabled: true}
gates:
  agent_files: {disabled: true}
  secret_files: {disabled: true}
  locks: {write: ["*.lock"], appliesTo: [main, docs]}
  web: {fetch: ["*"], except: [docs.python.org]}
entries:
  docs:
    {when: W., persona: P., capabilities: [filesystem.write], only: {write: [docs/]}, context: fork}
  tester: {when: W., persona: P., capabilities: [shell.execute], only: {run: [pytest], fetch: []}}
"""


def test_it_says_where_each_agent_writes_and_fetches_on_each_host(page):
    policy(RULES)
    page.goto(written())
    assert powers(page, "docs") == {"write": "only what is listed"}
    assert "fetch" not in powers(page, "tester")
    assert follow(page, "docs", "write") == snapshot(
        [
            "only docs/ by only.write not *.lock by locks",
            "Claude Code: unavailable DSH: edit write",
            "its entry asks for filesystem.write",
        ]
    )
    assert follow(page, "main", "write")[0] == snapshot(
        "anywhere not *.lock by locks Gap: a sandbox protects only the files that exist, unless a path is named in full."
    )
    assert follow(page, "general", "fetch")[0] == "only docs.python.org by web"
    assert follow(page, "tester", "shell") == snapshot(
        [
            "only pytest by only.run Gap: a program that runs can start any other.",
            "Claude Code: Bash Monitor TaskStop DSH: bash job_kill job_list job_output pwsh",
            "its entry asks for shell.execute",
        ]
    )
    expect(page.locator("#rules dl")).to_contain_text("docs is unavailable")
    assert "the host's own children" in shown(page)


def test_the_page_of_one_host_has_its_agents_and_its_names(page):
    policy(RULES)
    page.goto(written("--host claude-code"))
    assert "docs" not in shown(page)
    assert follow(page, "code_review", "read")[1] == "Glob Grep LSP Read"
    expect(page.locator("header")).to_contain_text("as it runs on Claude Code")


def test_a_power_that_main_has_only_through_a_child_leads_to_that_child_and_the_gate(page):
    policy(TEAM)
    page.goto(written())
    page.fill("#words", "main")
    assert follow(page, "main", "write")[2] == "it can hand work to fixer"
    closed = "Tools with this power are closed to main by agents, hands_off"
    expect(page.locator("[data-power='filesystem.write']")).to_contain_text(closed)


def test_powers_past_the_last_column_are_named(page):
    ids = [f"custom.p{n:02}" for n in range(12)]
    tools = {id: [id.replace(".", "_")] for id in ids}
    entry = {"when": "Always.", "persona": "Hi.", "capabilities": [ids[0], ids[-1]]}
    host = {"tools": [tool for (tool,) in tools.values()]}
    policy(f"host: {host}\ncapabilities: {tools}\nentries: {{last: {entry}}}\n")
    page.goto(written())
    assert powers(page, "last") == {"custom.p00": "has it"}
    expect(page.locator("#matrix tr", has_text="last").locator(".also")).to_have_text("custom.p11")


def test_markup_stays_text_and_hidden_characters_show(page):
    text = f"{MARKUP}\x1b[2J\u202e\u200b\U000e0041"
    quoted = json.dumps(text, ensure_ascii=False).replace("\u202e", "\\u202e")
    prompt = f"{{text: {quoted}, literal: true}}"
    policy(f"""
        segments: {{house: {{text: {prompt}}}}}
        gates: {{confirm: {{action: ask, tools: [web_search], message: {quoted}}}}}
        entries:
          odd: {{name: <img>, description: {quoted}, when: {prompt}, persona: {prompt}}}
          ralph: {{when: {prompt}}}
        """)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url := written("--select odd"))
    spelled = f"{MARKUP}<U+001B>[2J<U+202E><U+200B><U+E0041>"
    assert page.locator("#agent-odd pre").all_text_contents() == [spelled] * 2
    assert page.locator("#agent-odd mark").count() == 8
    body = page.text_content("main")
    assert body.count(spelled) == body.count("onerror") == 8
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert requests == [url]


def test_names_in_a_plan_from_anywhere_stay_text(page):
    compiled(TEAM + "checks: {house: {agent: fixer, can: [edit]}}\n")
    plan = json.loads(Path("policy.plan.json").read_bytes())
    plan["rules"]["secret_files"]["read"].insert(0, MARKUP)
    for section, name in (("deny", "confirm"), ("checks", "house"), ("rules", "secret_files")):
        plan[section][MARKUP] = plan[section].pop(name)
    plan["powers"]["edit"].append(MARKUP)
    Path("policy.plan.json").write_text(json.dumps(plan))
    page.goto(written("policy.plan.json"))
    assert powers(page, "fixer")[MARKUP] == "has it"
    assert page.locator("body").text_content().count(MARKUP) >= 3
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_five_hundred_entries_by_keyboard_alone(page):
    policy(many(500))
    page.goto(written("--select agent_007"))
    press = page.keyboard.press
    assert len(branches(page)) < 10

    press("/")
    page.keyboard.type("AGENT_01")
    assert shown(page) == [f"agent_{n:03}" for n in range(10, 20)]
    for key in ("Tab", "Tab", "Enter"):  # The second column.
        press(key)
    assert shown(page) == ["agent_013", "agent_017"]
    expect(page.locator("#count")).to_have_text("2 of 505")

    for key in (*["Tab"] * 6, "ArrowDown", "Enter"):
        press(key)
    expect(page.locator("#agent-agent_017 summary")).to_be_focused()
    expect(page.get_by_text("Number 17.")).to_be_in_viewport()
    press("ArrowUp")
    assert focused(page) == "agent_013"

    press("Escape")
    assert len(shown(page)) == 505
    press("Tab")  # Past every other agent at once.
    expect(page.get_by_role("region", name="Gates")).to_be_focused()

    for key in ("/", "Shift+Tab", "Space"):
        press(key)
    assert shown(page) == ["main", "agent_007"]


def test_a_link_reaches_an_agent_that_is_filtered_out_or_closed_again(page):
    policy(TEAM)
    page.goto(written())
    page.fill("#words", "no such thing")
    expect(page.get_by_text("No agent matches.").first).to_be_visible()
    for _ in range(2):
        page.locator(".tree").get_by_role("link", name="fixer").click()
        expect(page.locator("#agent-fixer pre").first).to_be_visible()
        page.locator("#agent-fixer summary").click()


def test_it_reads_without_javascript(browser):
    policy(TEAM)
    with new_page(browser, java_script_enabled=False) as page:
        page.goto(written())
        expect(page.locator("#words")).to_be_hidden()
        page.locator("#agent-fixer summary").click()
        expect(page.locator("#agent-fixer pre").first).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_it_is_legible_and_fits_the_window(browser, scheme, width):
    long = "w" * 47
    policy(
        f'{TEAM}  {long}: {{when: Always., description: {long * 6}, persona: "{long * 9}\\u200b"}}'
    )
    viewport = {"width": width, "height": 800}
    with new_page(browser, color_scheme=scheme, viewport=viewport) as page:
        page.goto(f"{written()}#agent-{long}")
        red = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (red < 128) == (scheme == "dark")
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("#agents .panel").evaluate("n => n.scrollWidth == n.clientWidth")
