"""The index of `appliesTo` against asking every gate."""

from hypothesis import given
from hypothesis import strategies as st

from obagent.judge.agents import Listings, binds
from obagent.plan.names import CHILDREN, GROUPS, MAIN

AGENTS = [MAIN, CHILDREN, *GROUPS, "ab", "abc", "bc"]
items = st.sampled_from([MAIN, CHILDREN, *GROUPS.values(), "ab", "abc", "ab*", "m*", "*"])


@given(st.dictionaries(st.sampled_from("wxyz"), st.lists(items, max_size=3).map(tuple)))
def test_it_finds_every_gate_that_lists_an_agent(whom):
    for agent in AGENTS:
        assert [*Listings(whom).of(agent)] == sorted(n for n in whom if binds(whom[n], agent))
