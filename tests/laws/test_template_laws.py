"""A template gives what Jinja gives, or an error. The differences are those in docs/prompts.md."""

import re
from collections.abc import Iterator
from functools import wraps

import jinja2
import yaml
from hypothesis import assume, event, given, settings
from hypothesis import strategies as st
from jinja2.runtime import str_join

from obagent.passes.template import Renderer
from obagent.passes.template.filters import FILTERS, TESTS
from obagent.source.node import Node
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

VARS = """
zero: 0
n: 9
half: 2.5
shut: false
word: Pay me
digits: "10"
ports: [443, 9, 80]
langs: [py, Js, py]
rows: [[10, a], [9, b]]
names: {9: discard, 80: http, 443: https}
quoted: {"10": a, "7": b}
owners: {api: Bo, web: Ana}
"""
VALUES = yaml.safe_load(VARS)


def no_truth_in(values):
    """A truth value is `true` here and `True` there, so text that is made of one differs."""
    assume(not re.search("True|False", repr(values)))
    return values


def with_lists(name):
    @wraps(function := JINJA.filters[name])
    def run(*arguments):
        if name in "capitalize center join lower replace title trim upper".split():
            no_truth_in([each for each in arguments if isinstance(each, bool | list)])
        result = function(*arguments)
        is_sequence = isinstance(result, Iterator | list)
        return [[*i] if isinstance(i, tuple) else i for i in result] if is_sequence else result

    return run


JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, optimized=False)
JINJA.filters |= {name: with_lists(name) for name in FILTERS}
JINJA.finalize = jinja2.pass_context(  # With a context, no constant is worked out in advance.
    lambda _, value: str(value).lower() if isinstance(value, bool) else value
)


def jinjas(template):
    compiled = JINJA.from_string(template)
    compiled.root_render_func.__globals__["str_join"] = lambda parts: str_join(no_truth_in(parts))
    return compiled.render(VALUES)


def filled(pattern, *parts):
    return st.builds(pattern.format, *parts)


def one_of(words):
    return st.sampled_from(sorted(words.split() if isinstance(words, str) else words))


ATOMS = one_of([*VALUES, *"""absent 0 1 2 80 10 9.0 true '' 'py' 'web' '10' '-' []""".split()])
OPERATORS = one_of([*"== != < >= in and or + - * // % ~".split(), "not in"])
PLAIN_FILTERS = FILTERS - {"replace", "truncate", "wordwrap", "indent"}


def expressions(atoms):
    return st.recursive(
        atoms,
        lambda inner: st.one_of(
            filled("({} {} {})", inner, OPERATORS, inner),
            filled("({} | {})", inner, one_of(PLAIN_FILTERS)),
            filled("({} | {}({}))", inner, one_of("default join sort trim center"), ATOMS),
            filled("({} | replace({}, {}))", inner, ATOMS, ATOMS),
            filled("(({} ~ '') | {}(5))", inner, one_of("truncate wordwrap indent")),
            filled("({} is {})", inner, one_of(TESTS)),
            filled("({})[{}]", inner, inner),
            filled("({}.{}() | list)", one_of("names owners"), one_of("items keys values")),
            filled("({} if {}{})", inner, inner, st.just("") | filled(" else {}", inner)),
            filled("({} {})", one_of("not -"), inner),
            filled("[{}, {}]", inner, inner),
        ),
        max_leaves=4,
    )


LOOP = one_of("index index0 revindex revindex0 first last length previtem nextitem")
OUTSIDE, INSIDE = expressions(ATOMS), expressions(st.just("k") | filled("loop.{}", LOOP) | ATOMS)
TEMPLATES = st.one_of(
    filled("{{{{ {} }}}}", OUTSIDE),
    filled("{{% if {} %}}a{{% else %}}b{{% endif %}}", OUTSIDE),
    filled(
        "{{% for k in {} %}}{{{{ {} }}}},{{% endfor %}}",
        one_of("names quoted ports rows") | OUTSIDE,
        INSIDE,
    ),
)


def ours(template):
    renderer = Renderer(parse_yaml(Source("vars.yml", VARS)), live=())
    parts, mistakes = renderer.render(Node(template, Source("p.md", template), 0, len(template)))
    assert (parts is None) == bool(mistakes)
    return parts and parts[0]


@settings(max_examples=1500)
@given(TEMPLATES)
def test_a_result_is_jinjas(template):
    result = ours(template)
    event("refused" if result is None else "rendered")
    if result is not None:
        assert result == jinjas(template)


def test_every_comparison_of_two_values_is_jinjas_or_fails_in_both():
    values = [*VALUES, "80", "'10'", "9.0", "'py'"]
    for sign in ("==", "<", "in"):
        for left in values:
            expected = {}
            for right in values:
                try:
                    expected[right] = str(
                        JINJA.compile_expression(f"{left} {sign} {right}")(VALUES)
                    ).lower()
                except TypeError:
                    expected[right] = None
            assert {r: ours(f"{{{{ {left} {sign} {r} }}}}") for r in values} == expected, (
                left,
                sign,
            )
