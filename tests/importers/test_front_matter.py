from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.edits.importers.agent_files import read_agent_file
from obagent.edits.importers.draft import Draft

PIECES = [
    *("\n", "\n", "\n", " ", "  ", "\t", ": ", ":", "：", "- ", "#", ",", "\xa0", "\u2028", "\x85"),
    *"\"'[]{}|>*&!?()\\",
    *("name", "description", "model", "hooks", "maxTurns", "user", "Bash", "word", "1", "<<"),
    *("disallowedTools", "PreToolUse", "matcher", "!!js ", "&a ", "*a", "...", "k"),
]
NOISE = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=300)
@given(NOISE, NOISE, st.sampled_from(["tools: Grep", "tools:\n  - Grep", "allowed-tools: Grep"]))
def test_no_text_around_a_list_of_tools_hides_it(before, after, tools):
    text = f"---\ndescription: A {before}\n{tools}\nname: a {after}\n---\nPrompt.\n"
    Path("a.md").write_bytes(text.encode())
    draft = Draft()
    read_agent_file(Path("a.md"), draft)
    assert draft.agents or draft.losses
    for agent in draft.agents:
        assert agent.request.allowed is not None
        assert agent.request.allowed <= {"grep"}
        assert agent.prompt == "Prompt.\n"
