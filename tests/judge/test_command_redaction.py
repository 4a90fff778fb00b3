"""What a log keeps of a line."""

import pytest

from obagent.judge.commands.redaction import Redacted, redacted, without_secrets


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("curl -H 'Authorization: Bearer hunter2' x.org", "curl -H … x.org"),
        ("curl -sH X-Thing:hunter2 -ume:hunter2 -X PUT x.org", "curl -sH … -u… -X PUT x.org"),
        (
            "sudo curl --json hunter2 --data-raw=hunter2 x.org",
            "sudo curl --json … --data-raw=… x.org",
        ),
        ("http x.org Authorization:hunter2", "http x.org Authorization:…"),
        ("A=hunter2 B='hunter2' make C=hunter2", "A=… B=… make C=…"),
        ("export A=hunter2; a=(hunter2); b[1]+=hunter2", "export A=…; a=…; b[1]+=…"),
        (
            "docker run -e A=hunter2 --env=B=hunter2 -p 80:80 x",
            "docker run -e A=… --env=… -p 80:80 x",
        ),
        ("tool --api-key hunter2 --token=hunter2 --jobs=2", "tool --api-key … --token=… --jobs=2"),
        ("mysql -u me -phunter2; docker login -p hunter2", "mysql -u me -p…; docker login -p …"),
        (
            "aws configure set aws_secret_access_key hunter2",
            "aws configure set aws_secret_access_key …",
        ),
        ("git clone https://me:hun@ter2@x.org/r.git", "git clone https://…@x.org/r.git"),
        ("wget https://x.org/a?hunter2 x.org/b?t=hunter2", "wget https://x.org/a?… x.org/b?t=…"),
        ("tool --db=postgres://me:hunter2@db/x me:hunter2@db", "tool --db=postgres://…@db/x …@db"),
        ("curl https://x.org/hook/T0aB1cD2eF3gH4iJ5", "curl https://x.org/hook/…"),
        ("curl https://x.org/services/T0/hunterTwoHunterTwo", "curl https://x.org/services/T0/…"),
        ("curl https://x.org/bot12:hunter2-hunter2_x/getMe", "curl https://x.org/…/getMe"),
        ("curl x.org/a?hunter2 localhost:3000?hunter2", "curl x.org/a?… localhost:3000?…"),
        ("gh api -H Thing:hunter2 /a; http x X-A:hunter2", "gh api -H … /a; http x X-A:…"),
        ("npm config set //x.org/:_authToken hunter2", "npm config set //x.org/:_authToken …"),
        ("tool ghp_abcdefghijklmnop", "tool …"),
        ("cat > f <<'E'\nhunter2\nE\nls", "cat > f <<'E'\n…\nE\nls"),
        ("cat <<A <<-B\nhunter2\nA\n\t$(a hunter2)", "cat <<A <<-B\n…\nA\n…"),
        ("tool <<< hunter2", "tool <<< …"),
        ("echo hunter2 >> .env && printf hunter2 | tool", "echo … >> .env && printf … | tool"),
        ('git commit -m "hunter2" a\\ hunter2 $(a hunter2) ${A:-hunter2}', "git commit -m … … … …"),
        ("for t in hunter2; do [[ $t = hunter2 ]]; done", "for t in …; do [[ … … … ]]; done"),
        ("tool 'hunter2", "tool …"),
        ("tool $(cat <<E)\nhunter2\nE", "tool …"),
        ("A=hunter2 )", "…"),
    ],
)
def test_secrets_and_contents_are_dropped(line, kept):
    assert redacted(line) == Redacted(kept, True)


@pytest.mark.parametrize(
    "line",
    [
        "cd app && python -m pytest tests/test_x.py::test_y -q 2>&1 | tail -n 20",
        "git push git@example.com:a/b.git HEAD:main --force",
        "find . -name *.py -exec rm {} \\;",
        "mkdir -p $HOME/x; gh auth status; npm i @scope/a@1.2.3",
        "git clone https://example.com/a/a-long-name-in-plain-words.git",
        "docker -H tcp://a:1 ps; grep -H word src/a?.py; cp ~/.ssh/key here",
        "curl -fsSL https://example.com/a -o out",
    ],
)
def test_an_ordinary_line_is_kept_whole(line):
    assert redacted(line) == Redacted(line, False)


def test_a_comment_goes_but_no_rule_misses_it():
    assert redacted("make # hunter2") == Redacted("make", False)


def test_other_dialects():
    assert redacted("git commit -m 'hunter2'", "pwsh").text == "git commit -m …"
    assert redacted("$env:A = 'hunter2'; make", "pwsh").text == "…"
    assert redacted("ls\rA=hunter2\r", "terminal").text == "ls\rA=…\r"


def test_a_url_by_itself():
    assert without_secrets("https://a:b@x.org/p?q=1&r=2#s") == "https://…@x.org/p?…"
    assert "hunter2" not in without_secrets("https://x.org/p?to=a@hunter2")
    assert "hunter2" not in without_secrets(f"https://a:{'hunter2' * 100}@x.org/")
