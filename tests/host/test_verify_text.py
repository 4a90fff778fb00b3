from types import SimpleNamespace

from click import unstyle
from inline_snapshot import snapshot

from obagent.hosts.verify.expectations import Finding
from obagent.hosts.verify.pairs import RuleFinding
from obagent.hosts.verify.text import render_findings

OWN = "Claude Code's own children"


def test_the_findings_fit_a_narrow_terminal():
    route = "anthropic/claude-opus-5-6"
    agent = Finding(agent=OWN, offered=9, refused=2, prompt_lines=3, route=route)
    tried = ("gates.pipelines", OWN, "Write", "write .github/workflows/x", "write notes.txt")
    rules = [RuleFinding(*tried, [], ""), RuleFinding(*tried, ["it ran"], "")]
    result = SimpleNamespace(agents=[agent], rules=rules)
    assert render_findings(result, 200) == render_findings(result)
    assert unstyle(render_findings(result, 80)) == snapshot("""\
        agent                         offered    refused     prompt
  on anthropic/claude-opus-5-6
  ok    Claude Code's own children    9 tools    2 tools    3 lines

  gates.pipelines
  ok    Claude Code's own children  Write  write .github/workflows/x
  FAIL  Claude Code's own children  Write  write .github/workflows/x
          it ran\
""")
