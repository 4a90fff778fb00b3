"""What is imported runs in the real DSH."""

import yaml

from support import obagent, write
from support.dsh import Dsh, call, delegate


def test_a_real_agent_file_runs_with_its_prompt_and_its_tools(imported, data, folder):
    source = next((data / "agent-files" / "voltagent").rglob("security-auditor.md"))
    _, header, body = source.read_text("utf-8").split("---\n", 2)
    assert yaml.safe_load(header)["tools"] == "Read, Grep, Glob"
    plan = imported(["import", source]).plan
    with Dsh(folder / "dsh", plan, env={"OBAGENT_SELECT": "security_auditor"}) as dsh:
        child = dsh.script(call("write", file_path="child.txt", content="x"), "Audited.")
        main = dsh.session().run(
            delegate("subagent_security_auditor", child),
            call("write", file_path="main.txt", content="x"),
        )
    assert body.strip() in child.system
    assert {*child.tools} == {"glob", "grep", "read", "read_image"}
    assert main.results[0].text == "Audited."
    assert [path.name for path in dsh.workspace.glob("*.txt")] == ["main.txt"]


def test_an_old_home_is_imported_installed_and_enforced(imported, folder):
    write(
        "home/settings.yaml",
        """
        ob-agent:
          defaultsRevision: 4
          masterEnabledDefault: true
          gate: {prefixes: [^subagent, ^web_]}
          entries:
            - {id: scout, name: Scout, source: user, defaultEnabled: true, modes: [one-shot],
               whenPrompt: Call it., identityPrompt: "On {{model}}, fill in {{slot}}.",
               permission: readonly, readOnlyAllow: [grep], model: {provider: deepseek-official, model: small}}
        """,
    )
    imported("--dsh-home home")
    installed = obagent("host install policy.plan.json --dsh-home home")
    assert installed.exit_code == 0, installed.stderr
    with Dsh(folder / "dsh", home=folder / "home") as dsh:
        child = dsh.script("Found.")
        main = dsh.session().run(delegate("subagent_scout", child))
    assert "On small, fill in {{slot}}." in child.system and [*child.tools] == ["grep"]
    assert "write" in main.tools and {"web_fetch", "subagent"}.isdisjoint(main.tools)
