"""A line as a log may keep it: its commands, without what may be a secret or a file's content."""

import re
from collections.abc import Iterator

from msgspec import Struct

from obagent.judge.commands import powershell
from obagent.judge.commands.grammar import Parser
from obagent.judge.commands.line import Dialect
from obagent.judge.commands.operands import VALUED
from obagent.judge.commands.programs import base_name
from obagent.judge.commands.tree import HOLE, MOST_CHARACTERS, Budget, Excess, Script, Word

DROPPED = "…"
_LONGEST_WORD = 500

_FIRST_WORD = re.compile(r"\s*([\w./-]{1,60})\s")
_TEXT = re.compile(r"""['"`(]|\\[^;\n]|\$\{\w*[^\w}]|\$\[""")
_SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|pass(?:word|wd|phrase|in|out)?|pwd|key|auth|authorization|bearer"
    r"|credentials?|creds|cookie|header|(?<=-)(?:user|body|data|value|pw|pat|otp)):?$"
)
_RANDOM = re.compile(
    r"(?<![\w+-])(?:(?:sk|xox.|glpat)-|(?:gh[pousr]|github_pat|[sr]k_live|npm|hf)_|AKIA|eyJ)[\w.-]{12,}"
    r"|(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16,}"
    r"|(?<![\w-])[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
)
# A webhook's or a bot's token is a part of its URL's path.
_TOKEN_IN_PATH = re.compile(r"(?<=/)(?=[^/?#]*[A-Z\d])[^/?#]{16,}")
_QUERY = re.compile(r"(?s)^([\w-]+[.:][\w.:-]*\w(?:/[^?]*)?\?)[^=]+$")  # With no scheme or name.
_HEADER = re.compile(r"[\w-]+:(?!//)(?=.)")
# Short options whose value is a password or a request's content, by a word that came before.
_SECRET_OPTIONS = {
    **dict.fromkeys(
        "login sshpass mysql mysqldump mysqladmin mariadb mongo mongosh 7z".split(), "p"
    ),
    **dict.fromkeys(["zip", "unzip", "sqlcmd"], "P"),
    "curl": "bdEFHuU",
    "http": "a",
    "openssl": "kK",
    "redis-cli": "a",
    "secret": "b",
    "security": "pw",
    "ssh-keygen": "NP",
}
_PRINTERS = frozenset("echo printf write-output set-content add-content htpasswd".split())


class Redacted(Struct, frozen=True):
    text: str  # With `…` in place of each piece that was dropped.
    dropped: bool  # Something that a rule might be about is missing.


def redacted(text: str, dialect: Dialect = "bash") -> Redacted:
    read = _read(text, dialect)
    if read is None:
        first = _FIRST_WORD.match(text)
        return Redacted(f"{without_secrets(first[1])} {DROPPED}" if first else DROPPED, True)
    script, comments = read
    edits = [
        (w.start, w.start + len(w.typed), kept) for w, kept in _kept(script) if kept != w.typed
    ]
    pieces: list[str] = []
    at = 0
    for start, end, kept in sorted([*edits, *((start, end, "") for start, end in comments)]):
        if start >= at:  # Else it is inside what was dropped.
            pieces += text[at:start], kept
        at = max(at, end)
    return Redacted("".join([*pieces, text[at:]]).rstrip(" "), bool(edits))


def _read(text: str, dialect: Dialect) -> tuple[Script, list[tuple[int, int]]] | None:
    if len(text) > MOST_CHARACTERS or HOLE in text:
        return None
    try:
        if dialect == "pwsh":
            script, plain = powershell.read(text, Budget())
            return (script, []) if plain else None
        parser = Parser(text.replace("\r", "\n") if dialect == "terminal" else text, Budget())
        script = parser.whole()
    except Excess:
        return None
    return None if parser.malformed else (script, parser.comments)


def without_secrets(text: str) -> str:
    """Drop a URL's credentials and query, a value after `=`, and what looks like a token."""
    scheme, slashes, rest = text.partition("://")
    if slashes:
        # A password may have any character in it, so all up to the last `@` may be one.
        authority = re.split("[/?#]", rest, maxsplit=1)[0]
        has_user = "@" in authority or ("@" in rest and not re.search(r"^[^:]*$|:\d+$", authority))
        if has_user:
            user, _, rest = rest.rpartition("@")
            rest = DROPPED if re.search("[?#].*=", user[:_LONGEST_WORD]) else f"{DROPPED}@{rest}"
        rest = re.sub(r"(?s)([?#]).+", rf"\1{DROPPED}", rest)
        text = scheme + slashes + _TOKEN_IN_PATH.sub(DROPPED, rest)
    else:
        text = re.sub(r"(?s)^[^/@:=]*:[^/]*@", f"{DROPPED}@", text)
        text = _QUERY.sub(rf"\1{DROPPED}", text[: _LONGEST_WORD + 1])
    text = text if len(text) <= _LONGEST_WORD else text[: _LONGEST_WORD - 1] + DROPPED
    name, equals, value = text.partition("=")
    if value:
        plain_option = name.startswith("--") and not _SECRET_NAME.search(name)
        value = without_secrets(value) if plain_option and "=" not in value else DROPPED
    label, colon, rest = name.partition(":")
    if rest and (_SECRET_NAME.search(label) or label.lower().startswith("x-")):
        name = label + colon + DROPPED
    return _RANDOM.sub(DROPPED, name) + equals + value


def _plain(word: Word) -> str:
    if len(word.typed) > _LONGEST_WORD or _TEXT.search(word.typed):
        name = re.match(r"[\w.-]{1,60}\+?=", word.typed)
        return (without_secrets(name[0]) if name else "") + DROPPED
    return without_secrets(word.typed.replace("\\\n", ""))


def _kept(script: Script) -> Iterator[tuple[Word, str]]:
    for command in script:
        yield from ((word, _plain(word)) for word in command.assignments)
        if command.kind == "simple":
            yield from _arguments(command.words)
        else:  # A loop's list is the values of its variable, and a test compares values.
            for at, word in enumerate(command.words):
                names = command.kind in ("loop", "function") and not at
                yield word, _plain(word) if names else "((…))" if word.typed[0] == "(" else DROPPED
        for redirect in command.redirects:
            is_text = redirect.operator.startswith("<<") and redirect.target.typed
            yield redirect.target, DROPPED if is_text else _plain(redirect.target)
        yield from _kept(command.body)


def _arguments(words: list[Word]) -> Iterator[tuple[Word, str]]:
    letters, is_value, prints, program, last = "", False, False, "", ""
    for word in words:
        text, kept = word.text, _plain(word)
        is_option = text.startswith("-")
        attached = letters and re.match(rf"-[A-Za-z]*?[{letters}]", text)
        if prints or (is_value and not text.startswith("--")):
            kept = DROPPED
        elif attached and text[attached.end() :]:
            kept = without_secrets(attached[0]) + DROPPED
        elif program in ("curl", "wget") and re.match("--(?!url=|output|request)[^=]*=.", text):
            kept = f"{without_secrets(text.partition('=')[0])}={DROPPED}"
        elif last == "-H" and _HEADER.match(text):
            kept = DROPPED
        yield word, kept
        last = text
        sends = program in ("curl", "wget") and text.startswith("--") and text in VALUED[program]
        is_value = bool(attached and attached[0] == text) or (
            sends and not re.match("--(?:url$|output|request)", text)
        )
        key = text.rpartition("/:")[2]  # As in npm's `//registry/:_authToken`.
        named = "=" not in key and "/" not in key and _SECRET_NAME.search(key[-40:])
        is_value |= bool(named) and (is_option or text != "auth")
        if not is_option:
            name = base_name(text)
            letters += _SECRET_OPTIONS.get(name, "") if len(letters) < 40 else ""
            prints |= name in _PRINTERS
            program = name if name in ("curl", "wget") else program
