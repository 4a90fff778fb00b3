"""The files and URLs that a short list of programs take as arguments."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import unquote

from obagent.judge.commands.options import Arguments, spelled
from obagent.judge.commands.tree import Word

Use = Literal["read", "read all", "write", "write all", "write maybe", "fetch"]
Uses = Iterator[tuple[Use, Word]]

_GREP = (
    "-efmABCdD --regexp --file --max-count --after-context --before-context --context --include"
    " --exclude --exclude-dir --exclude-from --directories --devices --label"
)
_COPY = "-tS --target-directory --suffix"
# Each program, with its options that take a value.
_READERS = {
    **dict.fromkeys("cat tac less more bat rev strings base64 base32 hexdump cmp comm".split(), ""),
    **dict.fromkeys("md5sum sha1sum sha256sum shasum zcat paste source .".split(), ""),
    "cut": "-bcdf --delimiter --fields",
    "diff": "-xXIUC --exclude --label",
    "head": "-nc --lines --bytes",
    "nl": "-bdfhilnsvw",
    "od": "-AjNt",
    "sort": "-kotST --key --output --field-separator",
    "tail": "-ncs --lines --bytes --pid",
    "uniq": "-fsw",
    "wc": "--files0-from",
    "xxd": "-cgls",
}
_SCRIPTED = {  # The first operand is a pattern or a script, unless an option gives that.
    **dict.fromkeys(["grep", "egrep", "fgrep"], _GREP),
    **dict.fromkeys(["awk", "gawk"], "-Ffv --file"),
    "jq": "-f --from-file --indent",
    "rg": f"{_GREP} -gtTjMrE --glob --iglob --type --type-not --replace --sort --max-depth",
    "sed": "-efl --expression --file",
}
_WRITERS = {
    **dict.fromkeys(["rm", "rmdir", "unlink", "tee"], ""),
    "chgrp": "",
    "chmod": "",
    "chown": "",
    "mkdir": "-m --mode",
    "shred": "-ns",
    "touch": "-dtr --date --reference",
    "truncate": "-sr --size --reference",
}
_COPIERS = {
    "cp": _COPY,
    "mv": _COPY,
    "ln": _COPY,
    "install": f"{_COPY} -mog --mode --owner --group",
}
_FETCHERS = {
    "curl": "-AbcCdDeEFHKmoPQrtTuUwxXyYz --url --output --output-dir --header --data --data-raw"
    " --data-binary --data-ascii --data-urlencode --json --form --form-string --request --user"
    " --user-agent --referer --cookie --cookie-jar --dump-header --config --max-time --retry"
    " --connect-timeout --retry-delay --retry-max-time --write-out --upload-file --proxy --range"
    " --cacert --capath --cert --key --resolve --connect-to --max-redirs --limit-rate --noproxy"
    " --oauth2-bearer --proto --unix-socket --max-filesize --proxy-user --url-query",
    "wget": "-aABDeiIloOPQRtTUwX --output-document --output-file --directory-prefix --header"
    " --input-file --post-data --post-file --body-data --body-file --method --user --password"
    " --user-agent --timeout --tries --wait --level --accept --reject --domains --referer",
}
VALUED: dict[str, frozenset[str]] = {
    program: spelled(options)
    for program, options in {**_READERS, **_SCRIPTED, **_WRITERS, **_COPIERS, **_FETCHERS}.items()
} | {"dd": frozenset()}
_RECURSIVE = ("-r", "-R", "--recursive", "--dereference-recursive")


def uses(program: str, words: list[Word]) -> Uses:
    given = Arguments(words, VALUED[program])
    operands = given.operands
    if program in _FETCHERS:
        yield from _fetcher(program, given)
    elif program in _COPIERS:
        yield from _copier(program, given)
    elif program in _SCRIPTED:
        yield from _scripted(program, given)
    elif program in _WRITERS:
        use: Use = "write all" if given.has(*_RECURSIVE) else "write"
        has_mode = program.startswith("ch") and len(operands) > 1
        has_mode &= not (program == "chmod" and given.has("-w", "-x", "-r"))
        yield from ((use, word) for word in operands[has_mode:])
    elif program == "dd":
        yield from (("read", word.after(3)) for word in words if word.text.startswith("if="))
        yield from (("write", word.after(3)) for word in words if word.text.startswith("of="))
    else:
        count = 1 if program in ("source", ".", "uniq") else len(operands)
        yield from (("read", word) for word in operands[:count] + given.values("--files0-from"))
        outputs = operands[1:] if program == "uniq" else given.values("-o", "--output")
        yield from (("write", word) for word in outputs)


def _scripted(program: str, given: Arguments) -> Uses:
    scripts = given.values("-f", "--file", "--from-file")
    inline = program != "jq" and given.has("-e", "--regexp", "--expression")
    operands = given.operands
    in_place = program == "sed" and given.has("-i", "-I", "--in-place")
    if in_place:  # BSD's `-i ''`.
        operands = [word for word in operands if word.text]
    if program == "jq":  # Each `--arg` takes a name and a value.
        operands = operands[2 * sum(name.startswith("--arg") for name, _ in given.options) :]
    files = operands[not (scripts or inline or given.has("--files")) :]
    recursive = program == "rg" or (program.endswith("grep") and given.has(*_RECURSIVE))
    yield from (("read", word) for word in scripts)
    if not given.has("--files"):
        yield from (("read all" if recursive else "read", word) for word in files)
    yield from (("write", word) for word in files if in_place)


def _copier(program: str, given: Arguments) -> Uses:
    sources, folders = given.operands, given.values("-t", "--target-directory")
    if program == "install" and given.has("-d"):
        yield from (("write", word) for word in sources)
        return
    target = folders[-1] if folders else sources[-1] if sources[1:] else Word.literal(".")
    sources = sources if folders or not sources[1:] else sources[:-1]
    whole = program == "mv" or given.has("-a", "--archive", *_RECURSIVE)
    into = folders or sources[1:] or target.text.rpartition("/")[2] in ("", ".", "..", "~")
    if not into:
        yield "write", target
    for source in sources:
        if not (program == "ln" and given.has("-s", "--symbolic")):
            yield "read all" if whole else "read", source
        if program == "mv":
            yield "write all", source
        name = source.after(source.text.rstrip("/").rfind("/") + 1)
        sure = into and not name.wild
        name = Word.literal(
            name.text
        )  # A wildcard stands for the source's names, not the target's.
        text = f"{target.text.rstrip('/')}/{name.text}"
        shape = f"{target.shape[: len(target.text.rstrip('/'))]}/{name.shape}"
        if into or "." not in target.text.rpartition("/")[2][1:]:  # Then it may be a folder.
            yield "write" if sure else "write maybe", Word(text, shape)


def _fetcher(program: str, given: Arguments) -> Uses:
    for word in given.operands + given.values("--url"):
        if local := re.match("(?i)file:(?://[^/]*)?", word.text):
            yield "read", Word.literal(unquote(word.text[local.end() :]))
        else:
            yield "fetch", word
    if program == "curl":
        yield from (("fetch", word) for word in given.values("-x", "--proxy"))
        read = given.values("-T", "--upload-file", "-K", "--config")
        written = given.values("-o", "--output", "-D", "--dump-header", "-c", "--cookie-jar")
        for name, value in given.options:
            sends = re.match("-[dFH]|--(?:data(?!-raw)|json|form$|header)", name)
            if sends and (found := re.match(r"(?:\w*|[^=]*=)@|[^=]*=<", value.text)):
                path = value.after(found.end())
                size = len(path.text.partition(";")[0])
                read.append(Word(path.text[:size], path.shape[:size]))
    else:
        read = given.values("-i", "--input-file", "--post-file", "--body-file")
        written = given.values("-O", "--output-document", "-o", "--output-file", "-a")
    yield from (("read", word) for word in read)
    yield from (("write", word) for word in written)


FILTERS = ("head", "tail", "grep", "wc")


def is_filter(words: list[Word]) -> bool:
    """It is `head`, `tail`, `grep` or `wc`, and reads nothing but its input."""
    program = words[0].text
    if program not in FILTERS:
        return False
    given = Arguments(words[1:], VALUED[program])
    # Long options may be cut short, as in `--recur`.
    risky = ("--file", "--files0-from", "--exclude-from", "--directories", *_RECURSIVE)
    return (
        all(word.known and not word.wild for word in words)
        and not any(long.startswith(name) for long in risky for name, _ in given.options)
        and not (program == "grep" and given.has("-f", "-d"))
        and not any(name.startswith("--reg") and name != "--regexp" for name, _ in given.options)
        and all(word.text == "-" for _, word in uses(program, words[1:]))
    )
