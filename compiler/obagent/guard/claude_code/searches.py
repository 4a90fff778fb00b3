"""Takes closed files out of what `Glob` and `Grep` found.

`Grep` runs with no limit, and its pages are cut here: the gaps in a page would tell what a closed
file holds.
"""

import os
import re
from collections.abc import Callable
from itertools import groupby
from typing import Any

from obagent.guard.claude_code.session import Use

Closed = Callable[[list[str]], list[int]]  # The positions of the paths that are.
_PAGE = 250  # Claude Code's own default.
_LINE_NUMBER = re.compile(r"(?=:\d+:|-\d+-|:\d+$)")


def without_closed(use: Use, result: dict[str, Any], closed: Closed) -> dict[str, Any]:
    if use.tool_name == "Glob":
        names = _open(result["filenames"], closed)
        found = {"filenames": names, "numFiles": len(names), "truncated": result["truncated"]}
        return {**found, "durationMs": result["durationMs"]}
    mode = result.get("mode", "files_with_matches")
    if mode == "files_with_matches":
        names, page = _page(_open(result["filenames"], closed), use)
        return {"mode": mode, "filenames": names, "numFiles": len(names), **page}
    lines = result["content"].split("\n") if result.get("content") else []
    # The hook has judged a single file, whose lines don't start with its name.
    if not os.path.isfile(os.path.join(use.cwd, use.tool_input.get("path") or ".")):
        lines = _open_lines(lines, use.cwd, closed)
    lines, page = _page(lines, use)
    found = {"mode": mode, "filenames": [], "content": "\n".join(lines), **page}
    if mode == "content":
        return {**found, "numFiles": 0, "numLines": len(lines)}
    counts = (line.rpartition(":")[2] for line in lines)
    return {
        **found,
        "numFiles": len(lines),
        "numMatches": sum(map(int, filter(str.isdecimal, counts))),
    }


def _open(paths: list[str], closed: Closed) -> list[str]:
    gone = {*closed(paths)}
    return [path for position, path in enumerate(paths) if position not in gone]


def _open_lines(lines: list[str], cwd: str, closed: Closed) -> list[str]:
    """A name can look like a line number, so each file that a line could be from must be open."""
    starts = [{line[: m.start()] for m in _LINE_NUMBER.finditer(line, 0, 5000)} for line in lines]
    files = [name for name in set().union(*starts) if os.path.isfile(os.path.join(cwd, name))]
    shown = {*_open(files, closed)}
    hidden = {*files} - shown
    kept = [
        line
        for line, names in zip(lines, starts, strict=True)
        if line == "--" or (names & shown and not names & hidden)
    ]
    blocks = ([*block] for between, block in groupby(kept, "--".__eq__) if not between)
    return [line for block in blocks for line in ("--", *block)][1:]


def _page(items: list[str], use: Use) -> tuple[list[str], dict[str, int]]:
    offset = int(use.tool_input.get("offset") or 0)
    limit = int(use.tool_input.get("head_limit", _PAGE)) or len(items)
    page = {"appliedLimit": limit if len(items) > offset + limit else 0, "appliedOffset": offset}
    return items[offset : offset + limit], {key: value for key, value in page.items() if value}
