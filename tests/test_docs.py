"""Runs the examples in the README and docs/, page by page, each page in one empty folder.

A block marked `file=NAME` is saved under that name. In a `console` block each `$ ` line is run,
and must print what follows it, where `...` stands for anything. It must exit with status 0,
or with N if it ends in `# exit N`. A `python` block is run. A `yaml` block with no name is a
piece of a policy, and must fit the schema.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from obagent.diagnostics.codes import Code
from obagent.source.schema import validate
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml
from support import HEADER, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(`{3,})(\w+)(?: file=(\S+))?\n(.*?)^\1$", re.MULTILINE | re.DOTALL)


def run_transcript(transcript):
    for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        status = re.search(r"# exit (\d)$", command)
        done = subprocess.run(
            command, shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert done.returncode == (int(status[1]) if status else 0), (command, done.stdout)
        options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        if not doctest.OutputChecker().check_output(expected, done.stdout, options):
            assert done.stdout == expected, command


def with_its_speed(page):
    starts_a_host = "$ obagent host" in page.read_text("utf-8")
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * starts_a_host)


@pytest.mark.parametrize("page", [*map(with_its_speed, PAGES)])
def test_the_examples_work(page, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("DSH_TELEMETRY_DISABLED", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
    for _, language, name, text in BLOCK.findall(page.read_text("utf-8")):
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, "utf-8")
        elif language == "console":
            run_transcript(text)
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], check=True)
        elif language == "yaml":
            whole = text if text.startswith("version:") else HEADER + text
            assert validate(parse_yaml(Source(page.name, whole)), "policy") == []


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)", prose(page))
    assert [link for link in links if not leads_somewhere(link)] == []


def test_every_code_is_documented_and_used():
    rows = re.findall(
        r"^\| (`.*?) \|", (ROOT / "docs/diagnostics.md").read_text("utf-8"), re.MULTILINE
    )
    assert sorted(re.findall("`(.*?)`", "".join(rows))) == sorted(get_args(Code))
    files = [*ROOT.glob("compiler/**/*.py"), *ROOT.glob("action/*.py")]
    source = "".join(file.read_text("utf-8") for file in files if file.name != "codes.py")
    assert [code for code in get_args(Code) if f'"{code}"' not in source] == []
