"""Takes closed files out of what OpenCode's tools found.

OpenCode stops at 100 results. Closed ones among them would crowd out the others, and so tell what
a closed file holds. Such a search is done again here.
"""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from threading import Timer

from obagent.guard.opencode.instance import Json

Closed = Callable[[list[str]], list[int]]  # The positions of the paths that are.
Hit = tuple[str, str]  # A file, and for `grep` one of its lines.
MOST = 100
_SECONDS = 5
_MORE = "(Results are truncated. Consider using a more specific path or pattern.)"
_LISTING = re.compile(r"(.*?\n<entries>\n)(.*)\n\n(\(.*\))\n</entries>", re.DOTALL)


def found(tool: str, given: Json, output: str, is_cut: bool, cwd: str, closed: Closed) -> str:
    """Return the output of `glob` or `grep` as it would be without the closed files."""
    start = os.path.normpath(written := os.path.join(cwd, given.get("path") or "."))
    is_whole = True
    if not os.path.isdir(start):  # OpenCode has searched all that lies around it.
        alone = os.path.isfile(start)
        hits, is_whole = _again(tool, given, start, lambda _: []) if alone else ([], True)
    elif is_cut or not os.path.isdir(written):
        hits, is_whole = _again(tool, given, start, closed)
    else:
        hits = _open([*_hits(tool, output)], closed)
    if tool == "glob":
        lines = [path for path, _ in hits]
    else:
        lines = [f"Found {len(hits)} matches"] * bool(hits)
        for path, own in groupby(hits, lambda hit: hit[0]):
            lines += ["", f"{path}:", *(line for _, line in own)]
    return "\n".join([*(lines or ["No files found"]), *(() if is_whole else ("", _MORE))])


def read(output: str, loaded: list[str], closed: Closed) -> str:
    """`read` lists a folder, and adds to a file the `AGENTS.md` that it has `loaded`."""
    if loaded and closed(loaded):
        return "".join(output.partition("\n</content>")[:2])
    folder = re.match(r"<path>(.*)</path>\n<type>directory</type>\n", output)
    if not (folder and (listing := _LISTING.fullmatch(output))):
        return output
    names = listing[2].split("\n")
    hits = _open([(os.path.join(folder[1], name.rstrip("/")), name) for name in names], closed)
    if len(hits) == len(names):
        return output
    end = listing[3] if listing[3].startswith("(Showing") else f"({len(hits)} entries)"
    return listing[1] + "\n".join(name for _, name in hits) + f"\n\n{end}\n</entries>"


def would_suggest_closed(path: str, closed: Closed) -> bool:
    """For a file that is missing, `read` names those beside it that are spelt alike."""
    folder, name = os.path.split(path)
    if os.path.exists(path) or not os.access(folder, os.R_OK) or not os.path.isdir(folder):
        return False
    alike = (
        n for n in os.listdir(folder) if n.lower() in name.lower() or name.lower() in n.lower()
    )
    return bool(closed([os.path.join(folder, n) for n in alike]))


def _hits(tool: str, output: str) -> Iterator[Hit]:
    path = ""
    for line in filter(None, output.split("\n")):
        if tool == "grep" and line.startswith("  Line "):
            yield from [(path, line)] * bool(path)
        elif tool == "grep":
            path = line[:-1] if os.path.isabs(line) and line.endswith(":") else ""
        elif os.path.isabs(line):
            yield line, ""


def _open(hits: list[Hit], closed: Closed) -> list[Hit]:
    paths = [*dict.fromkeys(path for path, _ in hits)]
    gone = {paths[position] for position in closed(paths)}
    return [hit for hit in hits if hit[0] not in gone]


def _again(tool: str, given: Json, start: str, closed: Closed) -> tuple[list[Hit], bool]:
    """Return the first open results, and whether those are all."""
    folder, name = (start, ".") if os.path.isdir(start) else os.path.split(start)
    argv = [_ripgrep(), "--no-config", "--no-messages"]
    if tool == "glob":
        argv += ["--files", f"--glob={given['pattern']}"]
    else:
        argv += ["--json", "--hidden", f"--max-count={MOST + 1}", f"--regexp={given['pattern']}"]
        argv += [f"--glob={given['include']}"] if given.get("include") else []
    argv += ["--glob=!**/.git/**", "--", os.path.join(".", name)]
    hits: list[Hit] = []
    null = subprocess.DEVNULL
    with subprocess.Popen(argv, cwd=folder, stdin=null, stdout=subprocess.PIPE, stderr=null) as rg:
        assert rg.stdout
        (timer := Timer(_SECONDS, rg.kill)).start()
        results = (hit for line in rg.stdout if (hit := _hit(tool, line, folder)))
        try:
            while len(hits) <= MOST and (some := [*islice(results, MOST + 1)]):
                hits += _open(some, closed)
            return hits[:MOST], len(hits) <= MOST and rg.wait() >= 0
        finally:
            timer.cancel()
            rg.kill()


def _hit(tool: str, line: bytes, folder: str) -> Hit | None:
    if not line.endswith(b"\n"):
        return None
    path, text = line[:-1].decode(errors="replace"), ""
    if tool == "grep":
        data = json.loads(line)["data"] if line.startswith(b'{"type":"match"') else {}
        if not (path := data.get("path", {}).get("text")):
            return None
        text = f"  Line {data['line_number']}: {data['lines'].get('text', '').rstrip()[:2000]}"
    return os.path.normpath(os.path.join(folder, path)), text


def _ripgrep() -> str:
    """Where OpenCode looks for it."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return shutil.which("rg") or os.path.join(cache, "opencode", "bin", "rg")
