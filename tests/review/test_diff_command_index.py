"""The index of gates on commands against comparing every pair."""

from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.judge.bounds import Bound
from obagent.judge.commands import covers
from obagent.judge.rules import Rulebook
from obagent.review.diff.rules.commands import CommandGates, still_closes
from obagent.review.diff.rules.pieces import Piece

words = st.sampled_from(["git", "/bin/git", "rm", "push", "Push", "p*", "*", "-f", "--force"])
patterns = st.lists(words, min_size=1, max_size=3).map(" ".join)


def gate(pattern, action="deny"):
    return Bound("gates.g", action, "run", (pattern,), (), False)


@given(st.lists(st.builds(gate, patterns, st.sampled_from(["ask", "deny"])), max_size=6), patterns)
@settings(max_examples=500)
def test_it_misses_no_gate(gates, pattern):
    index, piece = CommandGates(Rulebook("", gates)), Piece(gate(pattern))
    denied = {each.patterns[0] for each in gates if each.action == "deny"}
    within = {each for each in denied if covers(pattern, each, opening=False)}
    assert {*index.closed_within(pattern)} == within
    assert index.still_closing(piece) == {g.action for g in gates if still_closes(g, piece)}
