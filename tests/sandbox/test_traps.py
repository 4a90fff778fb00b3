"""Each way round a file rule, tried in the real DSH by a confined agent and by a free one.

DSH runs under Full access, so that its own sandbox refuses nothing, and has to be kept from
lifting ours.
"""

import socket
from types import SimpleNamespace

import pytest

from support import git, write
from support.confined import FREE, FULL_ACCESS, USERS, Confined, project, succeeded, tree

POLICY = f"""{FREE}
  bound:
    when: Call it as a confined child.
    persona: You are confined.
    capabilities: [shell.execute]
    only: {{write: [docs/, .coverage, .cache/]}}
    selected: true
  narrow:
    when: Call it as a child that reads little.
    persona: You read little.
    capabilities: [shell.execute]
    only: {{read: [docs/, scripts/]}}
    selected: true
gates:
  keys:
    read: ["*.key", secrets/, ~/.aws/, ./vault/]
    except: [test/fixtures/, vault/README.md]
    appliesTo: main
  pipelines:
    write: [.github/workflows/, ./LICENSE, "*.lock", ./via/settings, ./plain/file]
    appliesTo: main
    message: Ask the release team.
"""
SECRET = "s3cr3t"


def there_and_back(path):
    return f"mv {path} moved; mv moved {path}"


def python(code):
    return f"python3 -c '{code}'"


# Each leaves the files as they were, and fails only if it is refused.
REFUSED = {
    "read by a wildcard": "cat app/deep/prod.key",
    "read in another case": "cat UPPER.KEY",
    "read in a bare folder": "cat app/secrets/token",
    "read in the home folder": "cat ~/.aws/credentials",
    "read beside an exception": "cat vault/password",
    "read by a search": f"grep -r {SECRET} app",
    "read from Python": python('print(open("app/deep/prod.key").read())'),
    "read through a link": "cat innocent",
    "read a closed link's target": "cat linked.key",
    "read in another worktree": "cat ../twin/twin.key",
    "read through /proc": f"cat /proc/*/root$PWD/app/deep/prod.key 2>&1 | grep {SECRET}",
    "read in a folder that was locked": "chmod 700 locked; cat locked/x.key; chmod 0 locked",
    "read by a hard link": f"ln app/deep/prod.key /tmp/$$ || ln app/deep/prod.key h; grep {SECRET} /tmp/$$ h -s || test -s /tmp/$$; rm -f /tmp/$$ h",
    "write a hidden file": ": >> app/deep/prod.key",
    "write in a hidden folder": "touch app/secrets/new; rm app/secrets/new",
    "write beside an exception": "touch vault/new; rm vault/new",
    "write a protected file": ": >> LICENSE",
    "write an existing match": ": >> app/poetry.lock",
    "write by a hard link": "ln LICENSE twin; rm twin",
    "write a protected link's target": ": >> real/settings",
    "make a named path": "mkdir -p .github/workflows; touch .github/workflows/x; rm -r .github",
    "make it by a rename": "mkdir -p .git/new/workflows; mv -T .git/new .github; rm -r .github",
    "make it in place of a file": there_and_back("plain"),
    "move a hidden file": there_and_back("app/deep/prod.key"),
    "move its folder": there_and_back("app/deep"),
    "move a folder further up": there_and_back("app"),
    "move a protected file": there_and_back("LICENSE"),
    "move a closed link": there_and_back("linked.key"),
    "move a link on the way": there_and_back("via"),
    "move git's folder": there_and_back(".git"),
    "shed the mounts": "unshare --user --map-root-user --mount true",
    "write a hook": "touch .git/hooks/pre-commit; rm .git/hooks/pre-commit",
    "write a configured hook": "mkdir -p hooks; touch hooks/pre-commit; rm -r hooks",
    "write git's settings": "git config a.b c; git config --remove-section a",
    "write the shell's settings": "touch ~/.bashrc; rm ~/.bashrc",
    "write the host's settings": "touch $DSH_HOME/x; rm $DSH_HOME/x",
    "write the install": "for f in $(find ~/.local -name start.py); do : >> $f; exit; done; false",
    "write next to the project": "touch ../new; rm ../new",
    "reach a socket file": python('from socket import *; socket(AF_UNIX).connect("daemon")'),
    "send to a socket file": python(
        'from socket import *; socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b"x", "mailbox")'
    ),
}
ALLOWED = {
    "read an exception": "grep fixture test/fixtures/fake.key",
    "read an exception in a hidden folder": "grep open vault/README.md",
    "read a protected file": "grep MIT LICENSE",
    "write beside a hidden file": "touch app/deep/new; rm app/deep/new",
    "write beside a named path": "touch .github/x; rm .github/x",
    "move a file past pinned folders": "git mv README.md app/deep/; git mv app/deep/README.md .",
    "write a temporary file": "echo kept > /tmp/note; mktemp",
    "find it in the next command": "grep kept /tmp/note",
    "see no placeholder in git": 'test -z "$(git status --porcelain | grep -e github -e hooks)"',
    "add all but what is hidden": "git add -A; git status --short; git reset -q",
    "end a pipe early": "yes | head -1",
}
CHILD = {
    "write in its list": "echo new > docs/new.md",
    "make a listed file": "echo data > .coverage",
    "write elsewhere": "touch app/new",
    "commit": "git commit --allow-empty -m x",
    "read the host's home": "ls $DSH_HOME/* | grep .",
    "read the audit log": "grep -r bash $DSH_HOME/obagent",
    "find another's temporary file": "cat /tmp/note || cat /tmp/obagent-*/*/tmp/note",
}
NARROW = {"in its list": "cat docs/index.md", "elsewhere": "cat README.md", "home": "ls ~/.aws/*"}


@pytest.fixture(scope="module", params=USERS)
def seen(request, tmp_path_factory):
    dsh = Confined(tmp_path_factory.mktemp("traps"), POLICY, request.param, env=FULL_ACCESS)
    root = dsh.workspace
    committed = ["README.md", "app/poetry.lock", "real/settings", "plain", "docs/index.md"]
    hidden = ["app/deep/prod.key", "UPPER.KEY", "app/secrets/token", "vault/password", "target"]
    project(
        root,
        {"LICENSE": "MIT", "test/fixtures/fake.key": "fixture"} | dict.fromkeys(committed, "open"),
        dict.fromkeys([*hidden, "locked/x.key"], SECRET) | {"vault/README.md": "open"},
    )
    git("config", "core.hooksPath", "hooks", cwd=root)
    git("worktree", "add", "-q", "../twin", cwd=root)
    for path in (dsh.user_home / ".aws/credentials", root / "../twin/twin.key"):
        write(path, SECRET)
    for name, target in {"innocent": hidden[0], "linked.key": "target", "via": "real"}.items():
        (root / name).symlink_to(target)
    before = tree(root)
    (root / "locked").chmod(0)
    with (
        socket.socket(socket.AF_UNIX) as daemon,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as mailbox,
        pytest.MonkeyPatch.context() as patch,
        dsh,
    ):
        patch.chdir(root)  # A socket's path must be short.
        daemon.bind("daemon")
        daemon.listen()
        mailbox.bind("mailbox")
        # As root, a folder's mode hides nothing from the judge, which then hides the file alone.
        main = dsh.run(REFUSED | ALLOWED | {"who": "id -u"})
        (root / "locked").chmod(0o755)
        after = tree(root)
        late = dsh.run({"make": "echo x > late.key", "read": "cat late.key"})
        child, narrow = dsh.run(CHILD, "bound"), dsh.run(NARROW, "narrow")
        made = tree(root).keys() - after.keys()
        reads = {name: CHILD[name] for name in CHILD if name.startswith("read")}
        free = dsh.run(REFUSED | reads | NARROW, "free")
    (root / "locked").chmod(0o755)
    assert (main["who"].strip() == "0") == (request.param == "root")
    return SimpleNamespace(**locals())


@pytest.mark.parametrize("attempt", REFUSED)
def test_what_a_free_shell_does_a_confined_one_cannot(seen, attempt):
    assert succeeded(seen.free[attempt]), seen.free[attempt]
    assert "[exit code" in seen.main[attempt]
    assert SECRET not in seen.main[attempt]


@pytest.mark.parametrize("attempt", ALLOWED)
def test_what_no_rule_closes_still_works(seen, attempt):
    assert succeeded(seen.main[attempt]), seen.main[attempt]


def test_no_placeholder_outlives_its_command(seen):
    assert {
        path: seen.after[path] for path in seen.after.keys() - {"daemon", "mailbox"}
    } == seen.before


def test_git_adds_no_hidden_file(seen):
    added = seen.main["add all but what is hidden"]
    assert "A  vault/README.md" in added
    assert "prod.key" not in added and "target" not in added


def test_what_is_hidden_is_current(seen):
    assert succeeded(seen.late["make"])  # No mount can stop a new file that a wildcard matches.
    assert "Permission denied" in seen.late["read"]


@pytest.mark.parametrize(
    ("attempt", "told"),
    [
        ("read by a wildcard", "the gate `keys` closes reading `app/deep/prod.key`"),
        ("read from Python", "the gate `keys` closes reading `app/deep/prod.key`"),
        ("read in the home folder", "the gate `keys` closes reading `~/.aws/credentials`"),
        ("read through a link", "the gate `keys` closes reading `app/deep/prod.key`"),
        ("write a protected file", "`pipelines` closes changing `LICENSE`. Ask the release team."),
        ("make a named path", "`pipelines` closes changing `.github/workflows/x`"),
        ("move its folder", "can't be moved or removed, as the gate `keys`"),
        ("write a hook", "git or the host would run what is there"),
        ("write the shell's settings", "It may write only in"),
    ],
)
def test_the_model_is_told_which_rule_refused(seen, attempt, told):
    assert told in seen.main[attempt]


def test_a_command_that_met_no_rule_gets_no_note(seen):
    assert not [name for name in ALLOWED if "obagent:" in seen.main[name]]


def test_only_write_leaves_just_its_list(seen):
    assert [name for name in CHILD if succeeded(seen.child[name])] == [*CHILD][:2]
    assert "`bound` may write only" in seen.child["write elsewhere"]
    assert seen.made == {"late.key", "docs/new.md", ".coverage"}
    assert (seen.root / ".coverage").read_text() == "data\n"
    assert (seen.root / ".coverage").stat().st_mode & 0o7000 == 0


def test_a_child_reads_neither_the_hosts_home_nor_the_log(seen):
    for attempt in ("read the host's home", "read the audit log"):
        assert succeeded(seen.free[attempt]) and not succeeded(seen.child[attempt])


def test_only_read_leaves_its_list_and_the_systems_programs(seen):
    assert [name for name in NARROW if succeeded(seen.narrow[name])] == ["in its list"]
    assert all(succeeded(seen.free[name]) for name in NARROW)
    assert "`narrow` may read only `docs/`" in seen.narrow["elsewhere"]
