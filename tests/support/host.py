"""What the tests of `obagent host` share."""

import json
import re
import sys

from obagent.hosts.dsh.home import Home
from support import ROOT, obagent, policy, write


def install(body="", *flags, path="policy.yml"):
    """Write and install a policy. It must go through."""
    result = obagent(["host", "install", policy(body, path), *flags])
    assert result.exit_code == 0, result.output
    return result


def installed_plan(folder=None):
    home = Home()
    return home.state.read_plan(home.state.read_index().governing(folder and folder.resolve()))


def codes(result):
    return re.findall(r"^(?:error|warning)\[([a-z0-9-]+)\]", result.stderr, re.MULTILINE)


def contents(folder):
    files = (
        path
        for path in folder.rglob("*")
        if path.is_file() and path.suffix not in (".lock", ".pyc")
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def profile(home, name="sdk", rows=(), bundles=()):
    """Set up a profile as DSH does, with these rows and further bundles."""
    shipped = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"]
    manifest = {"name": name, "dsh": {"profile": {"bundles": [*shipped, *bundles]}}}
    write(home / "profiles" / name / "package.json", json.dumps(manifest))
    write(home / "profiles" / name / "cordis.patch.yml", json.dumps([*rows]))


def plugin(home, name, body, inject=("tools",)):
    """Write a DSH plugin whose `apply` has this body, and return the row that loads it."""
    source = f"export const inject = {json.dumps(inject)}\nexport function apply(ctx) {{{body}}}"
    return {"insert": [{"id": name, "name": str(write(home / f"{name}.mjs", source))}]}


def append(path, text):
    path.write_bytes(path.read_bytes() + text.encode())


def mcp_row(calls_folder, name="tracker", script=ROOT / "tests" / "host" / "mcp_server.py"):
    arguments = [str(script), str(calls_folder)]
    config = {
        "transport": "stdio",
        "serverName": name,
        "command": sys.executable,
        "args": arguments,
    }
    return {"insert": [{"id": name, "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}
