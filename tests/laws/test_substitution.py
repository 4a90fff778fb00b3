"""The short way to fill in a template gives what the full renderer does."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from obagent.passes.substitution import substituted
from obagent.passes.template import Renderer
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

VARS = parse_yaml(Source("vars", "{team: 'A {{b}}', n: 1.10, cwd: here, none: x, if: y, loop: z}"))
LIVE = ["cwd", "model"]
NAMES = ["team", "n", "cwd", "model", "none", "if", "loop", "typo"]
tags = st.sampled_from([tag % name for name in NAMES for tag in ("{{ %s }}", "{{%s}}")])
texts = st.sampled_from(["a", " ", "\n", "\r\n", "{", "}", "}}", "#", "%", "{% if n %}", "\u2028"])


@settings(max_examples=500)
@given(st.lists(tags | texts, max_size=6).map("".join))
@example("You work for {{ team }}, on {{model}}.\n")
def test_it_agrees_with_the_renderer_or_gives_up(text):
    short = substituted(text, VARS, LIVE)

    assert short is not None or not text.startswith("You")
    assert short is None or (short, []) == Renderer(VARS, LIVE).render(VARS.with_scalar(text))
