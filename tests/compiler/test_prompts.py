import json
import shutil
from pathlib import Path

import jinja2
import pytest
from inline_snapshot import snapshot

from obagent import load_plan
from support import compiled, diagnostics, errors, obagent, policy, write

VARS = """
vars:
  team: Payments
  rev: 0e4321
  ver: 1.10
  country: NO
  day: 2026-01-05
  huge: 1e999
  strict: false
  lazy: no
  size: 3
  ports: [80, 443, 9]
  slot: "{{slot}}"
  langs: [py, js]
  served: {443: https, 80: http}
  releases: {1.1: one, 1.10: ten}
  owners: {web: Ana, api: Bo}
"""


def body(text, literal=False):
    return (
        f"entries: {{general: {{persona: {json.dumps({'text': text, 'literal': literal})}}}}}{VARS}"
    )


def persona(text, literal=False):
    return compiled(body(text, literal)).entries["general"].child.persona


@pytest.mark.parametrize(
    ("template", "text"),
    [
        (
            "{{ rev }} {{ ver }} {{ country }} {{ day }} {{ huge }}",
            "0e4321 1.10 NO 2026-01-05 1e999",
        ),
        ("{{model}} {x} }}", "M {x} }}"),
        ("{{ model }}} in {{cwd}}", "M} in C"),
        ("{{ slot }}", "{{slot}}"),
        ("{{ model }} {% raw %}{{model}} {{model:1}}{% endraw %}", "M {{model}} {{model:1}}"),
        ("{{ '{{' }}{{ model }}", "{{M"),
        ("{{ '{{mo' }}{{ 'del}}' }} {{ model }}", "{{model}} M"),
        ("${#items[@]} {# kept #} {{ team }}", "${#items[@]} {# kept #} Payments"),
        ("{% if strict %}a{% elif size > 2 %}b{% else %}c{% endif %}", "b"),
        (
            "{{ ver == '1.10' }} {{ ver == 1.1 }} {{ 3 in [size] }} {{ strict }}",
            "true true true false",
        ),
        ("{% for k, v in owners.items() %}{{ k }}={{ v }} {% endfor %}", "api=Bo web=Ana "),
        ("{% for model in langs %}{{ model | upper }}{% endfor %} {{ model }}", "PYJS M"),
        ("{{ ports | sort | join(',') }} {{ ports == [80, 443, 9] }}", "9,80,443 true"),
        ("{{ strict | default('unset', true) }} {{ 'a' | replace('a', ver) }}", "unset 1.10"),
        ("{{ owners.ops | default('nobody') }}", "nobody"),
        ("{% for k in served %}{{ k }}{{ '!' if k == 80 }} {% endfor %}", "80! 443 "),
        ("{{ served[80] }} {{ 443 in served }} {{ releases[ver] }}", "http true ten"),
        ("{{ squad | default('a') }}{% if crew is defined %}{{ crew }}{% endif %}", "a"),
    ],
)
def test_rendering(template, text):
    assert persona(template).render({"model": "M", "cwd": "C"}) == text


@pytest.mark.parametrize(
    "template",
    [
        "{% for l in langs %}{{ loop.index }}/{{ loop.length }} {{ l }}{{ ', ' if not loop.last }}{% endfor %}",
        "a\n  {%- for l in langs if l != 'js' %} {{ l }}{% else %}none{% endfor -%}\n b\n",
        "{% for l in [] %}x{% else %}none{% endfor %}",
        "{{ langs | sort | join(' + ') | title }} {{ langs | length }} {{ langs | reverse | first }}",
        "{{ team | replace('Pay', 'Ship') | lower | center(14) }}|{{ team | truncate(6, true, '..', 0) }}",
        "{{ 'a b c d' | wordwrap(3) | indent(2, first=true) }}",
        "{{ owners['web'] ~ langs[-1] ~ (size * 2 + 1) }} {{ '-' * size }} {{ 7 // 2 }}",
        "{% if team and not strict and size is odd and 'web' in owners %}yes{% endif %}",
        "{% for k, v in owners | dictsort %}{{ k }}{{ v }}{% endfor %}{{ '' or team }}",
    ],
)
def test_templates_mean_what_they_mean_in_jinja(template):
    values = {"team": "Payments", "strict": False, "size": 3, "langs": ["py", "js"]}
    values["owners"] = {"api": "Bo", "web": "Ana"}
    expected = jinja2.Template(template, keep_trailing_newline=True).render(values)
    assert persona(template).render() == expected


@pytest.mark.parametrize(
    ("template", "code"),
    [
        ("{{squad}}", "unknown-variable"),
        ("{{Model}}", "unknown-variable"),
        ("{{provider}}", "unknown-variable"),
        ("{{a-z}}", "unknown-variable"),
        ("{% if strict %}{{ squad }}{% endif %}.", "unknown-variable"),
        ("{% for l in langs %}{% endfor %}{{ l }}", "unknown-variable"),
        ("{{ owners.ops }}", "unknown-variable"),
        ("{{ team.__class__ }}", "unknown-variable"),
        ("{{ range(3) }}", "unknown-variable"),
        ("x {{ y", "template-syntax"),
        ("{{{model}}}", "template-syntax"),
        ("{% include 'x' %}", "template-syntax"),
        ("{% set a = 1 %}", "template-syntax"),
        ("{{ team | attr('x') }}", "template-syntax"),
        ("{{ model | upper }}", "live-variable"),
        ("{% if model %}x{% endif %}", "live-variable"),
        ("{{ team.upper() }}", "template-error"),
        ("{{ langs }}", "template-error"),
        ("{{ 'a' | replace('a', langs) }}", "template-error"),
        ('{{ "\\ud83d\\ude00" }}', "template-error"),
        ("{{ size > '10' }}", "template-error"),
        ("{{ squad | default('a') }}{{ squad }}", "unknown-variable"),
        ("{{ squad is defined }}{{ squad }}", "unknown-variable"),
        ("{{ model | default('a') }}", "live-variable"),
        ("{{ size / 0 }}", "template-error"),
        ("{{ team | upper(1, 2) }}", "template-error"),
        ("{% for c in team %}{{ c }}{% endfor %}", "template-error"),
        ("{% if lazy %}x{% endif %}", "template-error"),
        ("{% if strict %}x{% endif %}", "invalid-value"),
    ],
)
def test_mistakes(template, code):
    assert {*errors(body(template))} == {(code, 3)}
    assert persona(template, literal=True).render({"model": "M"}) == template


def test_live_variables_must_be_allowed_and_known_to_the_host():
    uses = "entries: {general: {persona: '{{ provider }}'}}\n"
    assert errors(uses + "allowlists: {promptVariables: [provider]}") == []
    assert errors("allowlists: {promptVariables: [team]}") == [("unknown-variable", 3)]
    assert errors("vars: {model: x}") == [("name-collision", 3)]


def test_the_caret_is_right_in_every_style_of_text():
    write("p.md", "First line.\r\nThen {{ team }} and {{ in_file }}.\r\n")
    policy("""
        vars: {team: Payments}
        entries:
          general:
            when: |  # {{ not this }}
              First line.
                Then {{ team }}, literal: {{ literal }}.
            persona: >-
              First line,
              {{ team }} and

              then {{ team ~
              folded }}.
          code_review:
            when: "First\\nline \\"{{ team }}\\" {{ quoted }}"
            persona: {file: p.md}
    """)
    assert obagent("compile").stderr == snapshot("""\
error[unknown-variable]: `in_file` is not a known variable
 --> p.md:2:24
2 | Then {{ team }} and {{ in_file }}.
  |                        ^^^^^^^
help: set it under `vars`. If the braces are meant as text, use `literal: true` or `{% raw %}`

error[unknown-variable]: `literal` is not a known variable
 --> policy.yml:8:38
8 |         Then {{ team }}, literal: {{ literal }}.
  |                                      ^^^^^^^
help: set it under `vars`. If the braces are meant as text, use `literal: true` or `{% raw %}`

error[unknown-variable]: `folded` is not a known variable
  --> policy.yml:14:7
14 |       folded }}.
   |       ^^^^^^
help: set it under `vars`. If the braces are meant as text, use `literal: true` or `{% raw %}`

error[unknown-variable]: `quoted` is not a known variable
  --> policy.yml:16:42
16 |     when: "First\\nline \\"{{ team }}\\" {{ quoted }}"
   |                                          ^^^^^^
help: set it under `vars`. If the braces are meant as text, use `literal: true` or `{% raw %}`
""")


class TestRealAgentFiles:
    @pytest.fixture
    def files(self, data):
        shutil.copytree(data / "agent-files", "agents")
        files = sorted(Path("agents").rglob("*.md"))
        assert len(files) == 360
        return files

    def policy_of(self, files, literal):
        entries = {
            f"agent_{number}": {
                "when": "Call it.",
                "persona": {"file": str(file), "literal": literal},
            }
            for number, file in enumerate(files)
        }
        return policy(f"entries: {json.dumps(entries)}")

    def test_as_literal_text_each_is_in_the_plan_whole(self, files):
        assert diagnostics(self.policy_of(files, True)) == []
        entries = load_plan("policy.plan.json").entries
        for number, file in enumerate(files):
            assert entries[f"agent_{number}"].child.persona.render() == file.read_text("utf-8-sig")

    def test_as_templates_each_wrong_one_is_reported_at_its_line(self, files):
        found = diagnostics(self.policy_of(files, False))
        reference = jinja2.Environment(comment_start_string="\0", undefined=jinja2.StrictUndefined)
        wrong = set()
        for file in files:
            try:
                reference.from_string(file.read_text("utf-8")).render(model="", cwd="")
            except jinja2.TemplateSyntaxError as error:
                assert (str(file), error.lineno) in [(row["file"], row["line"]) for row in found]
                wrong.add(str(file))
            except jinja2.UndefinedError:
                wrong.add(str(file))
        assert wrong
        assert {row["file"] for row in found} == wrong
        for row in found:
            line = Path(row["file"]).read_text("utf-8").split("\n")[row["line"] - 1]
            if row["code"] == "unknown-variable":
                assert line[row["column"] - 1 :].startswith(row["message"].split("`")[1])
