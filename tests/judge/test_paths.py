"""What path patterns match, where the project and the home folder really are."""

import pytest

from obagent.judge.paths import Location, PathSet, Roots, Undecided, mistake, pattern_for

closing, opening = PathSet.closing, PathSet.opening
ROOTS = Roots("/home/ann/secrets/app", "/home/ann")


def members(paths, spelled, roots=ROOTS):
    """Those of the paths that the set has. A folder ends in `/`."""

    def locate(path):
        whole = path if path[0] == "/" else f"{roots.project}/{path}"
        return roots.locate(whole, path.endswith("/"))

    return " ".join(path for path in spelled.split() if paths.matches(locate(path)))


@pytest.mark.parametrize(
    ("pattern", "closed", "opened", "neither"),
    [
        ("x", "x X a/x x/y /etc/x /home/ann/x", "x x/y", "xy ax a/b"),
        ("x/", "x x/ x/y a/x/y X/y", "x/ x/y", "xy/z"),
        ("./x", "x x/y X", "x x/y", "a/x /x /home/ann/x"),
        ("a/b", "a/b A/B/c", "a/b", "x/a/b a /a/b"),
        ("a/**", "a a/ a/b/c", "a/ a/b/c", "x/a/b ab"),
        ("a/*/", "a/b/ a/b/c", "a/b/ a/b/c", "a/b a/"),
        ("a/**/b", "a/b a/x/y/B", "a/b", "a/xb ab"),
        ("*.md", "a.md a/.md a.MD /etc/a.md", "a.md a/.md", "a.mdx md"),
        ("*/x", "a/x a/X", "a/x", "x a/b/x"),
        ("**/a/b", "a/b x/a/b /x/a/b", "a/b x/a/b", "a/x/b"),
        ("[a-c]?", "ax Bé x/ax", "ax", "a dx a/x"),
        ("./[!a]", "b é", "b é", "a bb"),
        ("./\\[id\\]", "[id] [ID]", "[id]", "i d"),
        ("./", "./ a a/b", "./ a a/b", "/etc/x /home/ann/x"),
        ("~/x", "/home/ann/x /home/ann/X /HOME/Ann/x", "/home/ann/x", "x /x /home/anna/x"),
        ("//etc/x", "/etc/x /ETC/x/y", "/etc/x", "etc/x /home/ann/etc/x"),
        ("./café", "café CAFÉ cafe\u0301", "café", "cafe"),
        ("./cafe\u0301", "café cafe\u0301", "cafe\u0301", "cafe"),
        ("./stra?e", "straße STRAẞE", "straße", "strae"),
        ("./keys", "\u212aey\u017f keys", "keys", "key"),
        ("./passwd", "paßwd", "", "paswd"),
    ],
)
def test_closing_is_generous_and_opening_is_strict(pattern, closed, opened, neither):
    assert members(closing([pattern]), f"{closed} {neither}") == closed
    assert members(opening([pattern]), f"{closed} {neither}") == opened


def test_a_location_is_spelled_as_a_pattern_would():
    paths = "/home/ann/secrets/app/a//b/../c /home/ann/secrets/app/~ /home/ann/secrets/app"
    paths += " /home/ann/secrets/apple /home/ann /home/anna //etc/x /"
    spelled = [str(ROOTS.locate(path)) for path in paths.split()]
    assert spelled == "a/c ./~ ./ ~/secrets/apple ~/ //home/anna //etc/x //".split()
    assert [str(Location.of(each)) for each in spelled] == spelled
    with pytest.raises(ValueError, match="absolute"):
        ROOTS.locate("a")


def test_a_slash_that_was_typed_does_not_make_a_file_a_folder():
    assert not opening(["x/"]).matches(ROOTS.locate(f"{ROOTS.project}/x/"))


@pytest.mark.parametrize("project", ["/home/ann/secrets/app", "/home/ann", "/home", "/srv/a.key"])
def test_a_gate_holds_wherever_the_project_is(project):
    roots = Roots(project, "/home/ann")
    gate = closing(["*.key", "secrets/", "~/.aws/"], ["test/fixtures/", "*.md"])
    closed = "a.key b/secrets/c test/a.key /home/ann/.aws/config /home/ann/.aws/a.md /etc/a.key"
    open = "./ src/a.py test/fixtures/a.key test/fixtures/secrets/a secrets/a.md /etc/hosts"
    assert members(gate, f"{closed} {open}", roots) == closed


def test_other_anchors_close_the_project_and_do_not_open_it():
    for pattern in ("~/secrets/app/a", "//home/ann/secrets/app/a", "~/secrets/", "//", "~/"):
        assert members(closing([pattern]), "a") == "a"
        assert members(opening([pattern]), "a") == ""
        assert members(closing(["a"], [pattern]), "a") == "a"


def test_the_project_can_be_excepted_from_a_folder_round_it():
    paths = "a /home/ann/x"
    for exception in ("./", "~/secrets/app/"):
        assert members(closing(["~/"], [exception]), paths) == "/home/ann/x"
    assert members(closing(["//"], ["./"]), paths) == "/home/ann/x"
    assert members(closing(["~/secrets/app/a"], ["./"]), paths) == "a"
    assert members(closing(["~/"], ["./"]), paths, Roots("/home/ann", "/home/ann")) == paths


def test_a_file_can_stay_closed_while_a_folder_of_its_name_is_open():
    gate = closing([".env"], ["**/.env/"])
    assert members(gate, ".env a/.env .env/ .env/bin/python a/.env/lib/x") == ".env a/.env"


def test_a_walk_can_skip_folders_and_names():
    gate = closing(["./src/gen/", "docs/*.pdf"], ["src/gen/keep/"])

    def folder(path):
        return ROOTS.locate(f"{ROOTS.project}/{path}", True)

    folders = ["lib", "src/a", "src/gen/keep", "src/gen/a", "src", "src/gen", "docs", ".."]
    assert [gate.throughout(folder(f)) for f in folders] == [False] * 3 + [True] + [None] * 4
    assert gate.may_differ(folder("docs"), ["a.md", "a.PDF", "Gen"]) == ["a.PDF", "Gen"]


def test_a_pattern_says_where_it_starts():
    patterns = closing(["a/B/", "~/.aws/*.json", "x", "./\\[id\\]", "//etc/**"]).patterns
    assert [(p.anchor, p.start, p.is_named) for p in patterns] == [
        ("./", ("a", "B"), True),
        ("~/", (".aws",), False),
        (None, (), False),
        ("./", ("[id]",), True),
        ("//", ("etc",), True),
    ]


@pytest.mark.parametrize(
    ("paths", "example"),
    [
        (opening(["docs/"]), "docs/x"),
        (opening(["docs/"]) & opening(["*.md"]), "docs/x.md"),
        (opening(["*.py"]) - opening(["./*.py"]), "x/x.py"),
        (opening(["docs/**/*.md"]) & closing(["secrets/"]), "docs/secrets/x.md"),
        (opening(["src/*.py"]) & closing(["test_*"]), "src/test_x.py"),
        (closing(["~/.aws/"]), "~/.aws/x"),
        (closing(["Makefile"]), "Makefile"),
        (closing(["secrets/"]) - closing(["./secrets/"]), "x/secrets/x"),
        (closing(["x"]) - PathSet.PROJECT - opening(["~/"]), "//x"),
        (closing(["./k"]) - opening(["[kK]"]), "\u212a"),
        (opening(["a/?"]) - opening(["a/[!.]"]), None),
        (opening(["docs/"]) - opening(["docs/**"]), None),
        (opening(["docs/**"]) - opening(["docs/[a-m]*", "docs/[!a-m]*"]), None),
        (closing(["./a/"]) - closing(["a/*"]), None),
        (closing(["A"]) - closing(["**/a/**"]), None),
        (PathSet.EVERYTHING - closing(["//"]), None),
        (PathSet.PROJECT & opening(["~/", "//"]), None),
        (PathSet.NOTHING, None),
    ],
)
def test_examples(paths, example):
    assert paths.example() == example


def test_many_rules_compare_within_the_budget():
    def reach(rules):
        paths = PathSet.PROJECT
        for rule in rules:
            paths -= closing(*rule)
        return paths

    rules = [([f"*.k{n}", f"team{n}/secrets/"], [f"**/public{n}/"]) for n in range(2000)]
    old, new = reach(rules), reach([*rules[1:], (["*.k0"], ["**/public0/"])])
    assert (new - old).example() == "team0/secrets/x"
    assert (old - new).example() is None


def test_many_agents_under_the_same_gates_compare_within_the_budget():
    def reach(gates):
        agents = [opening([f"part{n}/"]) for n in range(300)]
        for gate in gates:
            agents = [paths - closing([gate], ["*.md"]) for paths in agents]
        return PathSet.union([opening(["docs/"]), *agents])

    gates = [f"*.k{n}" for n in range(50)]
    old, new = reach(gates), reach(gates[1:])
    assert (new - old).example() == "part0/x.k0"
    assert (old - new).example() is None


def test_what_is_too_intricate_is_undecided():
    late = "?" * 24
    with pytest.raises(Undecided):
        (opening([f"*a{late}"]) - opening([f"*[a]{late}"])).example()


def test_what_is_nested_too_deeply_is_undecided():
    paths = PathSet.PROJECT
    for number in range(1000):
        paths = opening([f"a{number}"]) - paths
    with pytest.raises(Undecided):
        paths.example()


def test_matching_never_backtracks_out_of_hand():
    paths = closing(["*a" * 15 + "*[b]", "**/a*/" * 15 + "[b]"])
    assert members(paths, "/".join(["a" * 250] * 200)) == ""


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("", "`./`"),
        (" a", "write `a`"),
        ("a/ ", "write `a/`"),
        ("a /b", "write `a/b`"),
        ("a\u200b", "remove it"),
        ("a\0", "remove it"),
        ("/src/", "`./src/` for the project, or `//src/`"),
        ("!a.md", "`a.md` under the gate's `except`"),
        ("../a", "from the project"),
        ("a/../b", "from the project"),
        ("a//b/", "write `a/b/`"),
        ("a/.", "write `./a/`"),
        ("src\\a.py", "write `src/a.py`"),
        ("secrets\\*", "write `secrets/*`"),
        ("secrets\\", "write `secrets/`"),
        (".\\.env", "write `./.env`"),
        ("C:\\Users", "`//C:/Users`"),
        ("~ann/.ssh/", "`~/.ssh/`"),
        ("$HOME/.aws/", "write `~/.aws/`"),
        ("${HOME}", "write `~/`"),
        ("%USERPROFILE%\\.aws", "write `~/.aws`"),
        ("$XDG_CONFIG_HOME/gh", "the path itself"),
        ("*.{pem,key}", "`*.pem` and `*.key`"),
        ("*.pem, *.key", "`*.pem` and `*.key`"),
        ("*.@(pem|key)", "list each alternative"),
        (".*\\.key", "`.` for a dot"),
        ("Read(./.env)", "write `./.env`"),
        ("\\src", "write `./src`"),
        ("docs/**.md", "`docs/*.md`, or `docs/**/*.md`"),
        ("a[b", "`a\\[b`"),
        ("app/[id]/page.tsx", "`app/\\[id\\]/page.tsx`"),
        ("[z-a]", "`a-z`"),
        ("[а-я]", "list its characters"),
        ("[:digit:]", "`[[:digit:]]`"),
        ("[[:number:]]", "`digit`"),
        ("https://example.com/a", "`fetch`"),
        pytest.param("a" * 1025, "a folder", id="long"),
        ("?" * 33, "fewer"),
    ],
)
def test_a_mistake_comes_with_the_right_spelling(pattern, advice):
    assert advice in mistake(pattern, opening=False)[1]
    assert mistake(pattern, opening=True)


@pytest.mark.parametrize(
    "pattern",
    [
        *r". ./ ~ ~/ // * ** **/ #a# ~$* *~ \!a \~a \* a\? [ab].c [[:digit:]] a$b {{a}}/ 文/".split(),
        *["My Files/", "a\\ ", "a" * 1024, "?" * 32],
    ],
    ids=lambda pattern: pattern[:12],
)
def test_what_is_no_mistake(pattern):
    assert mistake(pattern, opening=False) is None


@pytest.mark.parametrize("path", ["a/[id]/*?", "a, {b,c}/ d ", "$HOME/%TEMP%", "!a\\b", "~", "**"])
def test_any_path_has_a_pattern(path):
    [pattern] = opening([pattern_for(path)]).patterns
    assert mistake(pattern.text, opening=True) is None
    assert pattern.matches(Location.of(f"./{path}"))
    assert not pattern.matches(Location.of(f"./{path.replace('*', 'x')}x"))
