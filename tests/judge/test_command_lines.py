"""The files and URLs of a line, other dialects, and limits."""

import pytest

from obagent.judge.commands import Operand, closed, unlisted
from obagent.judge.commands.walk import parse


def paths(operands):
    return " ".join(operand.path + "?" * (not operand.known) for operand in operands)


@pytest.mark.parametrize(
    ("line", "reads", "writes"),
    [
        ("echo .env >> .gitignore", "", ".gitignore"),
        ("tool <a >b 2>>c &>d <>e >|f >&g 2>&1 >/dev/null <<<h", "a e", "b c d e f g"),
        ("{ tool; } > a; echo $(<b)", "b", "a"),
        ("cat a - -- -b | head -n 1 c | sudo tee -a d", "a -b c", "d"),
        ("grep .env a; grep -e x -f b c; grep -A 2 .env", "a b c", ""),
        ("sed -n 1p a; sed -i.bak -e s/x/y/ b; sed -i '' s/x/y/ c", "a b c", "b c"),
        ("awk -F: '{print}' a; jq --arg k v .env b; sort -o c d", "a b d", "c"),
        ("cp a b; cp c d e; cp -t f g/h", "a c d g/h", "b b/a? e/c e/d f/h"),
        ("mv a b/; ln -s c d", "a", "a b/a d d/c?"),
        ("rm -f a; touch -r x b; chmod +x c; chmod -w d e; dd if=f of=g", "f", "a b c d e g"),
        ("source .env; bash -c 'cat a > b'", ".env a", "b"),
        ("curl -d @a -F f=@b\\;type=x -T c -o d x.org", "c a b", "d"),
        ("cat ~/a $HOME/b \"${HOME}\"/c '~/d' $PWD/e /f", "~/a ~/b ~/c ./~/d ./e /f", ""),
        ("cat .env{,.local} a{1..2}", ".env .env.local a1 a2", ""),
        ("cd a && cd b && cat c ../d /e", "a/b/c a/b/../d /e", ""),
        ("cd a; cat b", "a/b b?", ""),
        ("cd && cat a", "~/a", ""),
        ("(cd a && cat b); cd c | cat d; cat e", "a/b d e", ""),
        ("cd a && cd - && cat b", "b", ""),
        ("true || cd a && cat b", "a/b b?", ""),
        ("if x; then cd a; fi; cat b", "a/b b?", ""),
        ("env -C a cat b; cat c", "a/b c", ""),
        ('cd "$D" && cat a', "$_/a? a?", ""),
        ('cat "$F" $(ls) "$D/.env"', "$_/.env?", ""),
        ('F=a; cat "$F"; for g in b c; do rm $g; done', "a?", "b? c?"),
        ("D=a; cd $D && cat b", "$_/b? a/b? b?", ""),
        ("python -c \"open('.env')\" <<'E'\ncat .env > a\nE", "", ""),
        ("cat a\n)\ncat b", "a b", ""),
    ],
)
def test_files(line, reads, writes):
    """A guess is marked `?`."""
    found = parse(line)
    assert (paths(found.reads), paths(found.writes)) == (reads, writes)


def test_globs_and_whole_folders():
    assert parse("cd 'a[1]' && cat .e* '*'").reads == (
        Operand("a[1]/.e*", "a[[]1]/.e*"),
        Operand("a[1]/*"),
    )
    assert parse("cp -r a/* .").writes == (Operand("./*", known=False),)
    assert parse("rm -rf a; rm b").writes == (Operand("a", whole=True), Operand("b"))


@pytest.mark.parametrize(
    ("line", "urls"),
    [
        ("curl -sSo out -H 'A: b' https://a.org/x b.org", ["https://a.org/x", "http://b.org"]),
        ("timeout 5 wget -qO- --url=x ftp://a.org", ["ftp://a.org", "http://x"]),
        ('curl "https://a.org/$P" "$URL" "https://$HOST/"', ["https://a.org/_"]),
        ('U=https://a.org; curl "$U/x"', ["https://a.org/x"]),
        ("echo https://a.org > /dev/tcp/b.org/80", ["http://b.org:80"]),
        ("curl file:///etc/x", []),
    ],
)
def test_urls(line, urls):
    assert [*parse(line).urls] == urls


def test_a_file_url_is_a_file():
    assert paths(parse("curl file:///etc/a%20b").reads) == "/etc/a b"


@pytest.mark.parametrize(
    "text",
    [
        "echo 'a\n",
        'echo "$(a\n',
        "git \\\n",
        "a |\n",
        "a &&",
        "if a; then\n",
        "cat <<E\na\n",
        "f() {",
    ],
)
def test_a_terminal_would_wait_for_more(text):
    assert parse(text, "terminal").incomplete


@pytest.mark.parametrize(
    "text", ["ls\r", "a \\\\\n", "cat <<E\na\nE\n", "a )\n", "a # '\n", "a >\n"]
)
def test_a_terminal_would_not_wait(text):
    assert not parse(text, "terminal").incomplete


def test_keys_that_a_terminal_acts_on():
    for text in ["git pu\t\n", "git x\x7fpush\n", "\x1b[A\n", "!git\n", 'a "!!"\n', "^a^b\n"]:
        assert closed(parse(text, "terminal"), ["git push"]).doubt
    for text in ["a 'b!c' \"d!\" $! && ! e\n", "[ a != b ]\n"]:
        assert closed(parse(text, "terminal"), ["git push"]) is None
    assert closed(parse("ls\rgit push\r", "terminal"), ["git push"]).command == "git push"


def test_plain_powershell_is_judged():
    line = parse("git status; Get-Content -Path a\\b > c; Remove-Item -Rec -Force 'd e'", "pwsh")
    assert (paths(line.reads), paths(line.writes)) == ("a/b", "c d e")
    assert closed(line, ["git push"]) is None
    assert closed(line, ["rm -rf"]) and closed(line, ["Remove-Item"])
    assert closed(parse("C:\\bin\\Git.exe push", "pwsh"), ["git push"])
    assert unlisted(parse("npm test 2>&1", "pwsh"), ["npm test"]) is None


@pytest.mark.parametrize(
    "line",
    ["& git x", "git $x", "git (x)", "g`it x", "iex 'x'", 'a "$(x)"', "git @a", "a ‘b’", "a'b'"],
)
def test_other_powershell_is_unknown(line):
    assert "PowerShell" in closed(parse(line, "pwsh"), ["git push"]).doubt
    assert unlisted(parse(line, "pwsh"), ["git", "a", "iex"])


@pytest.mark.parametrize(
    "line",
    [
        "x" * 1_000_001,
        "a " * 200_000,
        "$(" * 40,
        "{ " * 5000,
        '"${a:-' * 5000,
        "$((" * 5000,
        "f() " * 5000,
        "eval " * 40 + "a",
        "sudo " * 5000 + "a",
        "uv run --x " * 5000,
        "a " + "{a,b}" * 40,
    ],
    ids=lambda line: line[:12],
)
def test_a_line_past_a_limit_is_refused(line):
    found = parse(line)
    assert "split it" in found.excess
    assert closed(found, ["git push"]) and closed(found, ["git"], ["*"]) and unlisted(found, ["*"])


def test_a_large_file_in_a_here_document_is_within_the_limits():
    found = parse("cat > a <<'E'\n" + "a line of $(text) in a file\n" * 30_000 + "E")
    assert (found.excess, found.doubt, paths(found.writes)) == ("", "", "a")
