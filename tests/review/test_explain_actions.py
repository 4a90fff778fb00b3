"""`explain --read`, `--write`, `--run` and `--fetch`."""

import json
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from support import git, obagent, policy, write

POLICY = """
gates:
  keys: {read: ["*.key", ~/.aws/], except: [test/]}
  locks: {write: ["*.lock"]}
  hands_off: {write: [./docs/], appliesTo: main}
  pushing: {action: ask, run: [git push]}
  web: {fetch: ["*"], except: [docs.python.org]}
entries:
  docs:
    when: W.
    persona: {file: docs.md}
    capabilities: [filesystem.read, filesystem.write]
    only: {write: [docs/, "*.md"]}
"""


@pytest.fixture(autouse=True)
def project():
    policy(POLICY), write("docs.md", "P.")
    Path("link").symlink_to("a.key")


@pytest.mark.parametrize(
    ("question", "verdict", "line"),
    [
        ("--read sub/a.key", "closed", 4),
        ("--read link", "closed", 4),
        ("--read ~/.aws/config", "closed", 4),
        ("--read test/a.key", "open", 4),
        ("--write docs/a.key --agent docs", "closed", 4),
        ("--write a.lock", "open", 5),
        ("--write docs/a", "through-child", 6),
        ("--write docs/a --agent docs", "open", 14),
        ("--write src/a --agent docs", "closed", 14),
        ("--run 'git -C app push'", "asks", 7),
        ("--run 'git push' --agent general", "closed", 7),
        ("--run 'cat a.key'", "closed", 4),
        ("--fetch https://example.com/a", "closed", 8),
        ("--fetch docs.python.org", "open", 8),
    ],
)
def test_the_verdict_cites_its_rule(question, verdict, line):
    answer = json.loads(obagent(f"explain {question} --format json").stdout)

    assert answer["verdict"] == verdict
    assert ("policy.yml", line) in {
        (s["file"], s["line"]) for c in answer["chains"] for s in c["steps"]
    }


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("--write docs.md --agent docs", "denied by the gate `agent_files`"),
        ("--read /etc/hosts --agent docs", "only the workspace"),
        ("--run ls --agent docs", "no tool with the power of `shell.execute`"),
    ],
)
def test_what_else_closes(question, words):
    said = obagent(f"explain {question}").stdout
    assert "is closed to" in said.splitlines()[0] and words in said


def test_a_gap_is_named():
    assert obagent("explain --write a.lock --agent general").stdout == snapshot("""\
writing `a.lock` is open to `general` (by `bash`, `job_kill`, `job_list` and 9 more).

`bash`, `job_kill`, `job_list`, `job_output`, `pwsh`, `run_code`, `terminal_close`, `terminal_list`, `terminal_open`, `terminal_read`, `terminal_send` and `terminal_signal`: open
  · the gate `locks` is about it, but a sandbox protects only the files that exist, unless a path is named in full
      --> policy.yml:5  locks: {write: ["*.lock"]}
  + nothing else closes it

`edit` and `write`: closed
  - denied by the gate `locks`
      --> policy.yml:5  locks: {write: ["*.lock"]}

Children that have it: `general` and DSH's own children.
""")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("--read a --write b", 2), ("bash --read a", 2), ("", 2), ("--fetch 'a b'", 1)],
)
def test_mistakes(arguments, status):
    assert obagent(f"explain {arguments}").exit_code == status


@pytest.mark.parametrize(
    ("verb", "text", "words"),
    [
        ("write", ".git/hooks/pre-commit", "git"),
        ("write", "~/.dsh/cordis.patch.yml", "own files"),
        ("run", "cat a.*", '"keys" closes reading "a.key"'),
        ("run", "obagent host uninstall", "no agent may run"),
    ],
)
def test_it_knows_what_the_guard_finds_on_the_disk(verb, text, words):
    write("a.key", ""), git("init", "-q")

    answer = json.loads(obagent(f"explain --{verb} '{text}' --format json").stdout)

    tool = "bash" if verb == "run" else "write"
    [chain] = [chain for chain in answer["chains"] if tool in chain["tools"]]
    assert chain["verdict"] == "closed" and words in chain["steps"][-1]["message"]
