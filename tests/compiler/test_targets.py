"""One plan for several hosts. What a host can't keep gets tighter there."""

import pytest
from msgspec.structs import replace

from obagent.judge.hosted import on_host
from obagent.policy.inventory import host_names, host_table
from obagent.source.schema import load_schema
from support import compiled, diagnostics, policy

BOTH = "host: {targets: [dsh, claude-code]}\n"
BARE = replace(host_table("dsh"), features=frozenset())


def test_the_schema_offers_every_host():
    targets = load_schema("policy")["properties"]["host"]["properties"]["targets"]
    assert sorted(targets["items"]["enum"]) == sorted(host_names())


def test_the_defaults_are_quiet_on_every_host_and_layers_add_hosts():
    assert compiled().targets == ("dsh",)
    assert diagnostics(policy(f"host: {{targets: {host_names()}}}")) == []
    policy("host: {targets: [dsh]}", "org.yml")
    assert compiled("extends: [org.yml]\nhost: {targets: [claude-code]}").targets == (
        "claude-code",
        "dsh",
    )


@pytest.mark.parametrize(
    "keys", ["context: fork", "model: deepseek-official/x", "capabilities: [source-control.read]"]
)
def test_an_entry_that_cannot_run_as_written_is_unavailable(keys):
    body = BOTH + f"entries: {{scout: {{when: W., persona: P., {keys}}}}}\n"

    [warning] = diagnostics(policy(body))
    assert (warning["code"], warning["severity"]) == ("tighter-on-host", "warning")
    assert "`scout` is unavailable on Claude Code" in warning["message"]
    plan = compiled(body)
    assert "scout" in on_host(plan, host_table("dsh")).plan.entries
    assert "scout" not in on_host(plan, host_table("claude-code")).plan.entries
    rows = diagnostics(policy(body + "checks: {c: {agent: scout, can: [filesystem.read]}}"))
    [error] = [row for row in rows if row["severity"] == "error"]
    assert error["code"] == "check-failed" and "on Claude Code" in error["message"]


def test_a_host_takes_the_first_model_that_it_serves():
    plan = compiled(BOTH + "entries: {general: {model: [claude-code/sonnet, acme/big, inherit]}}")

    def model(host):
        return on_host(plan, host).plan.entries["general"].child.model

    assert model(host_table("claude-code")).route == "claude-code/sonnet"
    assert model(host_table("dsh")).route == "acme/big"
    assert model(replace(host_table("dsh"), models=())) is None


def test_a_host_that_cannot_ask_denies():
    plan = compiled("gates: {a: {action: ask, tools: [skill]}, b: {action: ask, run: [rm]}}")

    hosted = on_host(plan, BARE)

    assert (plan.view().verdict("skill"), hosted.plan.view().verdict("skill")) == ("ask", "deny")
    assert (hosted.plan.rules["b"].action, hosted.unasked) == ("deny", ("a", "b"))


def test_a_fetch_tool_that_cannot_be_held_to_sites_closes_for_those_bound():
    plan = compiled("entries: {general: {modes: [one-shot], only: {fetch: [a.com]}}}")

    view = on_host(plan, BARE).plan.view()

    assert view.decide("web_fetch", "general").verdict == "deny"
    assert (
        view.verdict("web_fetch") == plan.view().decide("web_fetch", "general").verdict == "allow"
    )


def test_no_fetch_tool_closes_for_an_entry_that_has_none():
    entry = "{when: W., persona: P., capabilities: [shell.execute], only: {fetch: []}}"

    assert on_host(compiled(f"entries: {{tester: {entry}}}"), BARE).unfetched == ()
