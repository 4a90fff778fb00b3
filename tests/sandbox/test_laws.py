"""In a real sandbox, a file that exists is as open as the judge says, and never more."""

import os
import subprocess
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.guard.sandbox import layout
from obagent.guard.sandbox.sandboxes import Sandboxes
from obagent.guard.sandbox.shell import Shell
from obagent.judge.bounds import Bound
from obagent.judge.paths import Roots
from support import write

FOLDERS = ["", "a/", "a/b/", "b/", "B/a/", "a/x.key/"]
FILES = [folder + name for folder in FOLDERS for name in ("f", "y.key", "sp ace")]
patterns = st.lists(
    st.sampled_from(
        "a/ b/ ./a/ ./b a/b/ a/*/f *.key **/a/f ./f a/** */ **/b/ ./a/b/y.key ~/a/ ~/*.key ./".split()
    ),
    max_size=3,
).map(tuple)
bounds = st.builds(
    Bound,
    key=st.just("gates.some"),
    action=st.just("deny"),
    verb=st.sampled_from(["read", "write"]),
    patterns=st.none() | patterns,
    except_=patterns,
    sandbox=st.just(True),
)
PROBE = 'for f; do (: < "$f") && echo "read $f"; test -e "$f" && (: >> "$f") && echo "write $f"; done; true'


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    home = tmp_path_factory.mktemp("laws").resolve()
    for name in FILES:
        write(home / name, "")
        write(home / "project" / name, "")
    with closing(Sandboxes()) as sandboxes:
        yield sandboxes, Roots(home / "project", home)


def confined(place, bounds, *argv):
    sandboxes, roots = place
    folders = {"project": roots.project, "home": roots.home, "writable": (roots.project,)}
    argv = sandboxes.confine(Shell(key="k", agent="main", bounds=(*bounds,), **folders), [*argv])
    return subprocess.run(argv, cwd=roots.project, capture_output=True, text=True)


@settings(max_examples=60)
@given(st.lists(bounds, min_size=1, max_size=3))
def test_a_shell_and_the_judge_agree(place, bounds):
    roots = place[1]
    paths = [os.path.join(top, name) for top in (roots.project, roots.home) for name in FILES]

    done = confined(place, bounds, "sh", "-c", PROBE, "sh", *paths)

    assert done.returncode == 0, done.stderr
    expected = set()
    for path in paths:
        at, inside = roots.locate(path), path.startswith(roots.project)
        # Outside the project, a bare name binds only file tools.
        held = [b for b in bounds if b.paths.matches(at) and (inside or placed(b).matches(at))]
        expected |= set() if any(b.verb == "read" for b in held) else {f"read {path}"}
        expected |= {f"write {path}"} if inside and not held else set()
    assert {*done.stdout.splitlines()} == expected


def placed(bound):
    anchored = bound.patterns and (*(p for p in bound.patterns if p.startswith("~/")),)
    return Bound("", "deny", bound.verb, anchored, bound.except_, True).paths


def test_too_many_paths_are_refused(place, monkeypatch):
    keys = [Bound("gates.keys", "deny", "read", ("*.key",), (), True)]
    assert confined(place, keys, "true").returncode == 0

    monkeypatch.setattr(layout, "MAX_MOUNTS", 5)
    done = confined(place, keys, "echo", "ran")

    assert (done.returncode, done.stdout) == (126, "") and "Name whole folders" in done.stderr
