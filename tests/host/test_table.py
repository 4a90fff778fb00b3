"""policies/hosts/dsh.yml, held to the packages inside the DSH that the tests run."""

import json
import mmap
import re
import struct

import pytest
from deepseek_harness_runtime import bundled_runtime_path

from obagent.plan.names import AUTHORING_TOOLS
from obagent.policy.inventory import host_table

DEFINITION = re.compile(r"defineTool\(\{\s*name: ([^,\n]+),")
REGISTRATION = re.compile(r"tools\.register\(")
# Their tools are named by a server, by a plugin that a model writes, or by the caller's schema.
NAMED_BY_OTHERS = {"dsh-mcp-client", "dsh-cordis-host-runner", "dsh-subagent"}


@pytest.fixture(scope="module")
def sources():
    """Each package's JavaScript, from the archive at the end of the executable."""
    with open(bundled_runtime_path(), "rb") as file:
        image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def asset(key):
        at = image.rfind(struct.pack("<Q", len(key)) + key) + 8 + len(key)
        return at + 8, struct.unpack_from("<Q", image, at)[0]

    (archive, _), (start, size) = asset(b"__pkg_archive__"), asset(b"__pkg_manifest__")
    found = {}
    for name, (offset, length) in json.loads(image[start : start + size])["offsets"].items():
        if path := re.search(r"@deepseek-ai/([^/]+)/lib/.*\.m?js$", name):
            text = image[archive + offset : archive + offset + length].decode("utf-8", "replace")
            found[path[1]] = found.get(path[1], "") + text
    return {package: text for package, text in found.items() if REGISTRATION.search(text)}


def defined(text):
    """Map each tool to its definition. A name that is no literal is a constant or a setting."""
    starts = [*DEFINITION.finditer(text)]
    tools = {}
    for start, end in zip(starts, [*(s.start() for s in starts[1:]), None], strict=False):
        value = start[1]
        if value.isidentifier():
            pattern = rf"\b{value}(?: = |: z\.string\(\)\.default\()([\"']\w+[\"'])"
            value = re.search(pattern, text)[1]
        tools[value[1:-1]] = tools.get(value[1:-1], "") + text[start.start() : end]
    return tools


def test_the_table_has_every_tool_of_every_package_and_no_other(sources):
    by_package = {package: defined(text) for package, text in sources.items()}
    assert {package for package, tools in by_package.items() if not tools} <= NAMED_BY_OTHERS
    shipped = {tool for tools in by_package.values() for tool in tools}
    # `subagent_fork` is `subagent` under the name that DSH's profiles give a second copy.
    assert host_table("dsh").tools == shipped | AUTHORING_TOOLS | {"git_read", "subagent_fork"}


def test_every_argument_that_names_a_place_is_judged(sources):
    place = re.compile(r"\b(file_path|path|cwd|cd|workdir|url): \{\s*type:")
    table, unjudged = host_table("dsh"), set()
    for text in sources.values():
        for tool, definition in defined(text).items():
            parameters = re.split(r"\boutput: ", definition)[0]
            judged = repr(table.arguments.get(tool))
            unjudged |= {(tool, n) for n in place.findall(parameters) if f"{n}'" not in judged}
    assert unjudged == set()
