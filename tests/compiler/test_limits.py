"""Input past a stated limit is refused, and input just within one is not."""

import json
import os

import pytest

from support import errors, policy, write


def codes(body):
    return [code for code, _ in errors(body)]


def test_alias_growth():
    def levels(count):
        rows = (f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(count))
        return "vars:\n  a0: &a0 x\n" + "".join(rows)

    assert codes(levels(3)) == []
    assert codes(levels(12)) == ["limit-exceeded"]
    assert codes(f"vars:\n  a: &a {'x' * 1_000_000}\n  b: [{'*a, ' * 100}]") == ["limit-exceeded"]
    assert codes("vars: &a {b: *a}") == ["yaml-syntax"]


def test_nesting():
    assert codes(f"vars: {{a: {'[' * 60}{']' * 60}}}") == []
    assert codes(f"vars: {{a: {'[' * 100_000}{']' * 100_000}}}") == ["limit-exceeded"]
    chain = "".join(f"  a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))
    assert codes(f"vars:\n  a0: &a0 x\n{chain}") == ["limit-exceeded"]


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in ten %}" * 9 + "{% endfor %}" * 9,
        "{% for a in ten %}" * 3 + "{{ long }}" + "{% endfor %}" * 3,
        "{{ 'x' * 10000000000 }}",
        "{{ ('x' * 2000000) | wordwrap(1) }}",
        "{{ ('x' * 2000000) | trim('y' * 2000000 ~ 'x') }}",
        "{% for a, b in [[1, 1]] %}"
        + "{% for a, b in [[[a, a], [b, b]]] %}" * 40
        + "{{ a == b }}"
        + "{% endfor %}" * 41,
        "{{ 9 ** (9 ** 9) }}",
        "{{ ((9 ** 60) ** 60) ** 60 }}",
        "{{ 'x' | center(10000000000) }}",
        "{{ 'a\nb' | indent(10000000000) }}",
        "{{ long | replace('', long) }}",
        "{{ long | list | join(long) }}",
        "{{ long | wordwrap(1, wrapstring=long) }}",
        "{% for a in [long ~ long] %}" + "{% for a in [a ~ a] %}" * 20 + "{% endfor %}" * 21,
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "{{ " + "9" * 5000 + " }}",
        "{{ " + "1," * 400_000 + " }}",
        "{{ 1 }}" * 50_000,
    ],
    ids=lambda template: template[:30],
)
def test_a_template_s_work_and_output(template):
    variables = f"vars: {{ten: {[*range(10)]}, long: {'x' * 50_000}}}\n"
    assert codes(variables + f"segments: {{s: {{text: {json.dumps(template)}}}}}") == [
        "limit-exceeded"
    ]


def test_one_large_file_named_many_times():
    write("p.md", "x" * 20_000_000)
    entries = {f"agent_{n}": {"when": "a", "persona": {"file": "p.md"}} for n in range(100)}
    assert codes(f"entries: {json.dumps(entries)}") == ["limit-exceeded"]


def test_a_large_file_a_pipe_and_a_device():
    with open("large.yml", "wb") as file:
        file.truncate(10**10)
    os.mkfifo("pipe.yml")
    os.symlink("/dev/zero", "zero.yml")
    assert codes("extends: [large.yml]") == ["limit-exceeded"]
    assert codes("segments: {s: {text: {file: pipe.yml}}}") == ["limit-exceeded"]
    assert codes("extends: [zero.yml]") == ["outside-project"]


def test_baselines():
    policy("extends: [policy.yml]", "org.yml")
    assert codes("extends: [org.yml]") == ["limit-exceeded"]
    policy("", "0.yml")
    for number in range(70):
        policy(f"extends: [{number}.yml, {max(0, number - 1)}.yml]", f"{number + 1}.yml")
    assert codes("extends: [63.yml]") == []
    assert codes("extends: [70.yml]") == ["limit-exceeded"]


def test_a_flood_of_repeated_keys_ends_early():
    assert codes("vars: {" + "a: 1," * 200_000 + "}") == ["duplicate-key"] * 1_000


def test_lines():
    write("p.md", "a" + "\n" * 3_000_000)
    assert codes("segments: {s: {text: {file: p.md}}}") == ["limit-exceeded"]


def test_tools_over_all_entries():
    tools = [f"mcp__t{n}" for n in range(2_000)]
    entries = {
        f"agent_{n}": {"when": "a", "persona": "b", "permission": "full"} for n in range(3_500)
    }
    body = (
        f"host: {{tools: {tools}}}\ncapabilities: {{all: {tools}}}\nentries: {json.dumps(entries)}"
    )
    assert codes(body) == ["limit-exceeded"]


def test_entries():
    assert codes("entries:\n" + "".join(f"  a{n}: {{}}\n" for n in range(20_001))) == [
        "limit-exceeded"
    ]
