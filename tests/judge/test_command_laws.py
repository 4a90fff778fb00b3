"""The parser against real bash, and laws of patterns."""

import os
import random
import re
import shlex
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from obagent.judge.commands import closed, covers, overlap, unlisted
from obagent.judge.commands.walk import parse

ROUNDS = int(os.environ.get("OBAGENT_TEST_ROUNDS", "200"))
STUBS = ("aa", "bb")
TEXTS = [
    "x",
    "-f",
    "a b",
    "it's",
    '"',
    "$v",
    "aa x",
    "; bb",
    "#",
    "\\",
    "`",
    "*",
    "{a,b}",
    "\n",
    "é",
    ")",
]


class Lines:
    """Writes lines in which every command runs."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def spelled(self, text):
        if len(text) > 1 and self.random.random() < 0.3:
            return self.spelled(text[:1]) + self.pick(["", "\\\n"]) + self.spelled(text[1:])
        return self.pick(
            [
                shlex.quote(text),
                shlex.quote(text),
                '"' + re.sub(r'([$`"\\])', r"\\\1", text) + '"',
                "$'" + "".join(c if c > "~" else f"\\x{ord(c):02x}" for c in text) + "'",
                "".join("'\n'" if c == "\n" else f"\\{c}" for c in text),
            ]
        )

    def word(self, depth):
        if depth <= 0 or self.random.random() < 0.7:
            return self.pick([self.spelled(self.pick(TEXTS))] * 6 + ["p{q,r{1..2}}", "a#b", "{}"])
        line = self.line(depth - 1)
        if re.search("<<[^< ]", line):  # In `$(…)`, bash 5.2 loses a `;` after a here-document.
            line = self.pick([f"bash -c {shlex.quote(line)}", "aa <<E\n) $(bb) '\nE"])
        ticks = "`" + re.sub(r"([$`\\])", r"\\\1", line) + "\n`"
        forms = [
            "$( %s\n)",
            '"a$( %s\n)"',
            "${u:-$( %s\n)}",
            '"${u-"$( %s\n)"}"',
            "$((1$( aa 0)))$( %s\n)",
        ]
        return self.pick([ticks, *(form % line for form in forms)])

    def simple(self, depth):
        words = [self.spelled(self.pick(STUBS))]
        words += [self.word(depth) for _ in range(self.random.randrange(3))]
        redirect = self.pick(["", "", "", ">out", "2>&1", "3<> out", "<<< x"])
        words.insert(self.random.randrange(len(words) + 1), redirect)
        return self.pick(["", "", "", "V=1 "]) + self.pick([" ", "\t", " \\\n"]).join(words)

    def command(self, depth):
        if depth <= 0 or self.random.random() < 0.5:
            return self.simple(depth)
        line, simple = self.line(depth - 1), self.simple(0)
        return self.pick(
            [
                f"( {line}\n)",
                f"{{ {line}\n}} >out",
                f"if {simple}; then {line}\nfi",
                f"if ! {simple}\nthen :; else {line}\nfi",
                f"for i in 1; do {line}\ndone",
                f"case x in y) ;; (z|x) {line}\n;; esac",
                f"{{ f{depth}() {{ {line}\n}}; f{depth}; }}",
                f"[[ x != $( {simple}\n) ]]",
                f"bash -ec {self.spelled(line)}",
                f"eval {self.spelled(line)}",
                f"env -u X Y=1 nice -n 1 timeout 9 {self.pick(STUBS)} {self.word(0)}",
                f"{{ {simple} <<'E{depth}' # it's\n E{depth}\n$(aa no)\nE{depth}x\nE{depth}\n}}",
                "{ aa <<-E; bb <<F\n\t' `aa 1` \\$(aa no)\n\tE\n \"$(bb 2)\nF\n}",
                f"{{ bash <<'S{depth}'\n{line}\nS{depth}\n}}",
            ]
        )

    def line(self, depth):
        text = self.command(depth)
        for _ in range(self.pick([0, 0, 1, 2])):
            text += self.pick([";", " && ", "|", "\n", " &&\n", " # ; aa no\n"]) + self.command(
                depth
            )
        return text

    def damaged(self):
        text = self.line(1)
        for _ in range(self.random.randint(1, 3)):
            at = self.random.randrange(len(text) + 1)
            new = self.pick(["", "", "\\\n", " aa ", *"'\"\\`$(){}#;|\n <=!"])
            text = text[:at] + new + text[at + self.random.randrange(2) :]
        return text


@pytest.fixture
def run(folder):
    """Return the arguments with which bash started each stub."""
    programs, log = folder / "bin", folder / "log"
    for path in (programs, log, folder / "work"):
        path.mkdir()
    for name in STUBS:
        (programs / name).write_text(f"#!/bin/sh\nprintf '%s\\0' {name} \"$@\" > '{log}'/$$\n")
        (programs / name).chmod(0o755)
    for name in ("bash", "env", "nice", "timeout"):
        (programs / name).symlink_to(shutil.which(name) or pytest.skip(f"needs {name}"))

    def run(text):
        subprocess.run(
            [programs / "bash", "--norc", "-c", "--", text],
            env={"PATH": str(programs), "LC_ALL": "C.UTF-8", "FUNCNEST": "4"},
            cwd=folder / "work",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        ran = [path.read_bytes().decode(errors="replace") for path in log.iterdir()]
        for path in log.iterdir():
            path.unlink()
        return [*filter(None, ran)]

    return run


def foreseen(line):
    """For each stub that the parser found, a pattern for its arguments."""

    def pattern(word):
        if word.splits or word.wild:
            return ".*"
        text = ".*".join(map(re.escape, word.text.split("\0"))).replace("/63", r"/\d+")
        return f"{text}\0" if word.text else "\0?"

    calls = [call for name in STUBS for call in line.calls.get(name, ())]
    return [re.compile("".join(map(pattern, call.words)), re.S) for call in calls]


def test_the_parser_finds_exactly_what_bash_runs(run):
    for seed in range(ROUNDS):
        text = Lines(seed).line(2)
        line, ran = parse(text), run(text)
        found = foreseen(line)
        assert ran and not line.doubt, text
        assert all(any(call.fullmatch(argv) for call in found) for argv in ran), text
        assert all(any(call.fullmatch(argv) for argv in ran) for call in found), text


def test_nothing_runs_unseen_in_a_damaged_line(run):
    judged = 0
    for seed in range(3 * ROUNDS):
        text = Lines(seed).damaged()
        if not (line := parse(text)).doubt:
            ran, found = run(text), foreseen(line)
            assert all(any(call.fullmatch(argv) for call in found) for argv in ran), text
            judged += bool(ran)
    assert judged > ROUNDS / 2


PROGRAMS = ["git", "rm", "x"]
ARGUMENTS = ["push", "pull", "a", "-f", "-r", "-rf", "-C", "--force", "--to=a", "--"]
commands = st.builds(
    lambda program, words: [program, *words],
    st.sampled_from(PROGRAMS),
    st.lists(st.sampled_from(ARGUMENTS), max_size=4),
)


@st.composite
def wider(draw, words):
    """The same words, some left out or with a wildcard."""
    choices = [
        [word, word, word, "*", word[:2] + "*"] + [""] * bool(at) for at, word in enumerate(words)
    ]
    return [word for some in choices if (word := draw(st.sampled_from(some)))]


@settings(max_examples=4 * ROUNDS)
@given(st.data(), commands, st.booleans())
def test_a_pattern_that_covers_another_matches_all_that_it_does(data, command, opening):
    narrow = data.draw(wider(command))
    ends = st.sampled_from(["", "", " $"] if opening else [""])
    wide, narrow = (" ".join(each) + data.draw(ends) for each in (data.draw(wider(narrow)), narrow))
    assert covers(narrow, narrow, opening=opening) and covers("*", narrow, opening=opening)
    if covers(wide, narrow, opening=opening):
        for words in (command, command[:1] + data.draw(st.permutations(command[1:]))):
            line = parse(" ".join(words))
            if opening:
                assert unlisted(line, [narrow]) or not unlisted(line, [wide])
            else:
                assert closed(line, [wide]) or not closed(line, [narrow])


@settings(max_examples=4 * ROUNDS)
@given(st.data(), commands)
def test_what_a_pattern_opens_it_also_closes(data, command):
    one, other = (" ".join(data.draw(wider(command))) for _ in range(2))
    line = parse(" ".join(command))
    if not unlisted(line, [one]):
        assert closed(line, [one])
        assert overlap(other, one) or not closed(line, [other])
