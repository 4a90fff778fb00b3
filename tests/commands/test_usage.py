"""What holds for every command, those added later too."""

import json
import sys
import unicodedata
from pathlib import Path

import click
import pytest

from obagent.cli import main
from obagent.cli.usage import MAY_BE_EMPTY
from obagent.diagnostics.wording import visible
from support import ROOT, obagent, policy


def parameters(command=main, words=()):
    yield from ((words, each) for each in command.params)
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from parameters(command.get_command(None, name), (*words, name))


OPTIONS = [
    pytest.param(words, each, id=" ".join([*words, each.opts[-1]]))
    for words, each in parameters()
    if isinstance(each, click.Option) and not each.is_flag
]


@pytest.mark.parametrize(("words", "option"), OPTIONS)
def test_no_value_of_an_option_is_dropped(words, option):
    first, last = option.opts[0], option.opts[-1]
    refused = {} if option.multiple else {(first, "a", last, "b"): "is given 2 times"}
    if option.type is not MAY_BE_EMPTY:
        refused |= {(first, ""): "is empty"}
    for arguments, why in refused.items():
        result = obagent([*words, *arguments])
        assert result.exit_code == 2 and why in result.stderr and last in result.stderr


@pytest.mark.parametrize(
    "command", ["compile ''", "init ''", "host install ''", "compile --output="]
)
def test_an_empty_path_is_not_the_current_folder(command):
    result = obagent(command)
    assert result.exit_code == 2 and "is empty" in result.stderr


def test_a_tight_baseline_is_not_lost_to_a_later_one():
    policy("authoring: {maxEntries: 9}"), policy("authoring: {maxEntries: 1}", "tight.yml")
    assert obagent("compile --baseline tight.yml --baseline policy.yml").exit_code == 2
    assert not Path("policy.plan.json").exists()
    assert obagent("compile --baseline policy.yml --offline --offline").exit_code == 0


@pytest.mark.parametrize("form", ["text", "json", "sarif"])
def test_a_name_gives_a_ci_runner_no_command(form):
    policy('"##[error]x \\u3164": 1')
    result = obagent(["compile", "--format", form])
    assert "unknown-key" in result.output
    assert "##[" not in result.output and "\u3164" not in result.output
    assert (
        form != "json"
        or "##[error]x \u3164" in json.loads(result.stdout)["diagnostics"][0]["message"]
    )


def test_nor_does_the_name_of_a_file():
    path = policy("", "##[error]x.yml")
    for command in (["compile"], ["migrate"], ["update", "--policy"]):
        path.with_suffix(".plan.json").unlink(missing_ok=True)
        output = obagent([*command, path]).output
        assert "[error]x" in output and "##[" not in output


def test_what_is_printed_as_json_has_one_escaper():
    files = [*ROOT.glob("compiler/obagent/cli/*.py"), *ROOT.glob("compiler/obagent/review/**/*.py")]
    assert files and [file.name for file in files if "json.dumps(" in file.read_text()] == []


def test_every_character_that_draws_nothing_is_spelled_out():
    kinds = {"Cc", "Cf", "Cs", "Co", "Zs", "Zl", "Zp"}
    every = map(chr, range(sys.maxunicode + 1))
    hidden = "".join(each for each in every if unicodedata.category(each) in kinds and each != " ")
    spelled = visible(hidden + "\u3164\u2800\u180b\U000e0100")
    assert spelled.isascii() and spelled.isprintable()
    assert visible("é 你好 ❤\ufe0f\n\t", keep="\n") == "é 你好 ❤\ufe0f\n<U+0009>"
