"""What reaches a browser, and which browser it reaches."""

import json

from playwright.sync_api import expect

from obagent import load_plan
from support import obagent, policy
from support.dsh import call
from support.hub import role
from support.web import conversation, open_page, web_dsh


def test_no_hub_url_local_path_receipt_or_persona(browser, folder, hub):
    hub.publish(role("scribe", prompt="persona-of-the-role\n"))
    entries = """
entries:
  scribe: {role: team/scribe, when: W, selected: true}
  helper: {name: The helper, when: W, persona: persona-of-the-entry, selected: true}
allowlists: {paths: [/readable-folder]}
"""
    source = policy(hub.settings() + entries, "folder-of-the-policy/policy.yml")
    dsh = web_dsh(folder)
    assert obagent(["compile", source]).exit_code == 0
    assert obagent(["host", "install", source, "--dsh-home", dsh.home]).exit_code == 0
    plan_file = source.with_suffix(".plan.json")
    receipt = load_plan(plan_file).entries["scribe"].role.receipt
    secrets = [
        *(hub.url, "role.tgz", "folder-of-the-policy", "/readable-folder"),
        *(receipt["policyDigest"], receipt["kind"], "persona-of-the-role", "persona-of-the-entry"),
    ]
    on_the_host = plan_file.read_text() + (dsh.home / "obagent/installed.json").read_text()
    assert [secret for secret in secrets if secret not in on_the_host] == []

    requests, frames = [], []

    def listen(page):
        page.on("requestfinished", lambda request: requests.append(request))
        page.on("websocket", lambda ws: ws.on("framereceived", lambda data: frames.append(data)))

    with dsh, open_page(browser, conversation(dsh), prepare=listen) as page:
        page.switch.click()
        page.saved()
        page.send()
        page.open_picker("header")
        page.picker.get_by_role("button", name="Start").click()
        expect(page.picker).to_contain_text("Idle")
        verbs = ["hubs", "list", "inspect scribe", "inspect team/other", "refresh", "sessions"]
        for line in ["/ob status", "/ob select typo", *(f"/rolehub {verb}" for verb in verbs)]:
            last = page.session.command(line)["text"]
            words = json.dumps(last, ensure_ascii=False)
            page.wait_until(lambda words=words: any(words in str(frame) for frame in frames))

        # A redirect has no body.
        bodies = {r: r.response().body() for r in requests[:] if not r.redirected_to}
        everything = "\n".join(map(str, [*bodies.values(), *frames]))
        ours = "\n".join(
            str(body) for request, body in bodies.items() if "/obagent/" in request.url
        )

        # DSH's transcript has the arguments of a model's calls, so this comes last.
        made = {"id": "scout", "name": "Scout", "whenPrompt": "W", "identityPrompt": "persona-made"}
        page.session.command("/ob select agent_authoring")
        page.session.run(call("agent_create", **made))
        ours += page.raw.request.get(dock_url(page)).text()

    assert all(public in ours for public in ("The helper", "Does the work of a scribe", "Scout"))
    assert [secret for secret in secrets if secret in everything] == []
    assert str(dsh.home / "obagent") not in everything
    assert [secret for secret in (str(folder.resolve()), "persona-") if secret in ours] == []


def dock_url(page):
    return f"{page.raw.url}api/obagent/dock?session={page.session.id}"


def test_only_a_browser_that_has_signed_in_gets_an_answer(browser, folder):
    with web_dsh(folder, "") as dsh, open_page(browser, conversation(dsh)) as page:
        expect(page.switch).to_be_visible()
        url = dock_url(page)
        with browser.new_context() as stranger:
            assert stranger.request.get(url).status == 401
        assert page.raw.request.get(url).status == 200
        unknown = page.raw.request.get(url + "-unknown")
        assert (unknown.status, unknown.text()) == (503, "")
