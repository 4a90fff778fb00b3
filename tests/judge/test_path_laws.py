"""Path sets against brute force and against git."""

import operator
import re
import subprocess
from functools import reduce
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.judge.algebra.formulas import Many
from obagent.judge.paths import Location, PathSet, Roots, Undecided, mistake

NAMES = ["a", "b", "A", "ab", "ba", ".a", "c"]
GLOBS = [*NAMES, "*", "**", "?", "a*", "*a", "*a*", "?*", "??", ".*", "[ab]", "[!a]", "[A-B]*"]


def paths_of(names, most):
    return ["/".join(p) for depth in range(1, most + 1) for p in product(names, repeat=depth)]


FILES = [Location.of(anchor + path) for anchor in ("./", "~/", "//") for path in paths_of(NAMES, 3)]

patterns = st.builds(
    lambda start, names, end: start + "/".join(names) + end,
    st.sampled_from(["", "", "", "./", "~/", "//"]),
    st.lists(st.sampled_from(GLOBS), min_size=1, max_size=3),
    st.sampled_from(["", "/"]),
) | st.sampled_from(["./", "~/", "//"])
lists = st.lists(patterns, max_size=3)
gates = st.builds(PathSet.closing, lists, lists)


def indexed(sets):
    return PathSet(Many(tuple(each.formula for each in sets)))


path_sets = st.recursive(
    gates
    | st.builds(PathSet.opening, lists)
    | st.just(PathSet.PROJECT)
    | st.builds(indexed, st.lists(gates, max_size=3)),
    lambda sets: st.builds(
        lambda join, one, other: join(one, other),
        st.sampled_from([operator.or_, operator.and_, operator.sub]),
        sets,
        sets,
    ),
    max_leaves=4,
)
folders = st.lists(st.sampled_from(["a", "b", "A"]), max_size=2).map(lambda n: "/" + "/".join(n))
roots = st.builds(Roots, folders, folders)


@given(path_sets, path_sets)
@settings(max_examples=1000)
def test_a_gain_is_shown_by_a_path_and_none_is_missed(old, new):
    if (example := (new - old).example()) is None:
        assert not any(new.matches(file) and not old.matches(file) for file in FILES)
    else:
        assert {"", ".", ".."}.isdisjoint(example.removeprefix("//").split("/"))
        assert new.matches(Location.of(example)) and not old.matches(Location.of(example))


@given(
    st.lists(path_sets, min_size=4, max_size=4), st.lists(st.sets(st.integers(0, 3)), max_size=4)
)
def test_alternatives_that_share_parts_keep_their_members(parts, rows):
    union = PathSet.union(
        reduce(operator.sub, (parts[n] for n in sorted(row)), PathSet.PROJECT) for row in rows
    )
    example = (union & parts[0]).example()
    files = FILES if example is None else [Location.of(example)]
    assert any(union.matches(f) and parts[0].matches(f) for f in files) == (example is not None)


@given(st.lists(path_sets, max_size=4), path_sets, roots)
@settings(max_examples=300)
def test_an_index_changes_no_answer(parts, wanted, roots):
    plain, many = PathSet.union(parts), indexed(parts)
    assert ((wanted - plain).example() is None) == ((wanted - many).example() is None)
    for path in paths_of(["a", "B", "ab", "\N{KELVIN SIGN}"], 3):
        assert plain.matches(roots.locate(f"/{path}")) == many.matches(roots.locate(f"/{path}"))


def test_a_pattern_that_is_needed_and_ruled_out_takes_no_search():
    hard = [PathSet.closing([f"./*{letter}{'?' * 30}"]) for letter in "ab"]
    with pytest.raises(Undecided):
        (hard[0] & hard[1]).example()
    assert ((hard[0] & hard[1]) - indexed([PathSet.closing(["x"]), hard[1]])).example() is None


@given(lists, lists)
def test_a_set_spelled_another_way_is_the_same(closed, opened):
    def respelled(patterns):
        return [p.replace("*a*", "*[a]*").replace("ba", "[b]a") for p in patterns]

    one = PathSet.closing(closed, opened)
    other = PathSet.closing(respelled(closed)) - PathSet.opening(respelled(opened))
    assert ((one - other) | (other - one)).example() is None


@given(roots, gates, lists, st.booleans())
@settings(max_examples=200)
def test_run_time_is_never_looser_than_the_analysis(roots, gate, only, limited):
    reach = (PathSet.opening(only) if limited else PathSet.EVERYTHING) - gate
    for path in paths_of(["a", "b", "A"], 4):
        location = roots.locate(f"/{path}")
        assert not reach.matches(location) or reach.matches(Location.of(str(location)))


@given(roots, path_sets)
@settings(max_examples=200)
def test_a_walk_that_skips_finds_the_same(roots, paths):
    def walk(path, settled):
        folder = roots.locate(path or "/", True)
        settled = paths.throughout(folder) if settled is None else settled
        assert settled in (None, paths.matches(folder))
        picked = paths.may_differ(folder, NAMES)
        for name in NAMES:
            found = paths.matches(roots.locate(f"{path}/{name}"))
            assert settled in (None, found)
            assert name in picked or found == paths.matches(folder)
            if name in ("a", "b", "A") and path.count("/") < 3:
                walk(f"{path}/{name}", settled)

    walk("", None)


def test_patterns_match_as_in_git(folder):
    """An anchored opening pattern is git's, and a closing one is git's where case is ignored."""
    random = Random(0)
    pieces = r"a b . - * * ? [ab] [!a] [^b] [a-c] []a] [a-] [[:digit:]] [\]] \? \[ \!".split()
    names = ["a", "b", "B", "ab", "aab", "a.b", ".a", "-", "]", "1", "?", "[", "!a"]
    files = paths_of(names, 2) + random.sample(paths_of(names[:5], 4), 60)

    def name():
        return "**" if random.random() < 0.2 else "".join(random.choices(pieces, k=size()))

    def size():
        return random.choice([1, 1, 2, 3])

    drawn = {"/".join(name() for _ in range(size())) + random.choice(["", "/"]) for _ in range(500)}
    drawn = sorted(pattern for pattern in drawn if not mistake(pattern, opening=False))
    drawn = [pattern for pattern in drawn if not re.match(r"\.(/|$)", pattern)]  # Git has no `./`.
    subprocess.run(["git", "init", "-q"], check=True)

    def ignored(lines, ignore_case):
        """Each line gets a folder of its own, so that one run of git tries them all."""
        for number, line in enumerate(lines):
            (folder / f"{number}").mkdir(exist_ok=True)
            (folder / f"{number}/.gitignore").write_text(f"{line}\n")
        asked = "\0".join(f"{number}/{file}" for number in range(len(lines)) for file in files)
        git = ["git", "-c", f"core.ignoreCase={ignore_case}", "check-ignore", "--no-index"]
        run = subprocess.run([*git, "-z", "--stdin"], input=asked, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return set(run.stdout.split("\0")[:-1])

    def matched(sets):
        located = [(file, Location.of(file)) for file in files]
        return {f"{n}/{f}" for n, each in enumerate(sets) for f, at in located if each.matches(at)}

    assert len(drawn) > 250
    opened = matched(PathSet.opening([f"./{pattern}"]) for pattern in drawn)
    assert opened == ignored([f"/{pattern}" for pattern in drawn], False)
    # Ours that end in a folder also close a file of that name.
    drawn = [pattern for pattern in drawn if not pattern.endswith(("/", "/*", "/**"))]
    assert matched(PathSet.closing([pattern]) for pattern in drawn) == ignored(drawn, True)
