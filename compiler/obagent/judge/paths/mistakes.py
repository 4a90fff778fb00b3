"""Patterns that would not do what their writer meant, each with the right spelling."""

import re

from obagent.diagnostics.wording import listed, visible
from obagent.judge.paths import globs
from obagent.judge.paths.location import split_anchor

MAX_LENGTH = 1024
MAX_WILDCARDS = 32

Mistake = tuple[str, str]  # What is wrong, and what to do.


def mistake(pattern: str, *, opening: bool) -> Mistake | None:
    if len(pattern) > MAX_LENGTH:
        return f"a pattern has at most {MAX_LENGTH:,} characters", "name a folder above it"
    # With each escaped character out of sight, what is left is special.
    bare = re.sub(r"\\[^\w./]", "__", pattern)
    found = _in_text(pattern) or _in_start(pattern, opening) or _in_foreign_syntax(pattern, bare)
    return found or _in_names(pattern, bare)


def _in_text(pattern: str) -> Mistake | None:
    if not pattern.strip():
        return "this pattern is empty", "remove it, or write `./` for the whole project"
    if pattern != pattern.strip() and not re.fullmatch(r"(?s)\S.*\\ ", pattern):
        return "this pattern starts or ends with a space", f"write `{visible(pattern.strip())}`"
    if (shown := visible(pattern)) != pattern:
        return f"`{shown}` has a character that can't be seen", "remove it, or write `?` for it"
    return None


def _in_start(pattern: str, opening: bool) -> Mistake | None:
    if pattern[0] == "!":
        rest = pattern[1:]
        help = f"list `{rest}` under the gate's `except`"
        if opening:
            help = f"leave it out, and close `{rest}` with a gate of its own"
        return "`!` does not negate a pattern here", f"{help}; for a name with `!`, write `\\!`"
    if pattern[0] == "/" and pattern[:2] != "//":
        help = f"write `.{pattern}` for the project, or `/{pattern}` for the top of the disk"
        return f"`{pattern}` could start at the project or at the top of the disk", help
    if home := re.match(
        r"(?i)(\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)([/\\]|$)", pattern
    ):
        rest = pattern[home.end() :].replace("\\", "/")
        return f"`{home[1]}` is not expanded in a pattern", f"write `~/{rest}`"
    if user := re.match(r"~(\w[^/\\]*)/?", pattern):
        rest = pattern[user.end() :]
        help = (
            f"write `~/{rest}` for your own home folder, `//home/{user[1]}/{rest}` for another's, "
            f"or `\\{pattern}` for a name with `~`"
        )
        return f"`~{user[1]}` is not expanded in a pattern", help
    if re.match(r"[A-Za-z]:([/\\]|$)", pattern):
        whole = pattern.replace("\\", "/")
        help = f"start at the project (`./`) or the home folder (`~/`), or write `//{whole}`"
        return "a pattern does not start with a drive letter", help
    if re.match(r"[A-Za-z][\w+.-]*://", pattern):
        return f"`{pattern}` is a URL, not a path", "write a path, or list the site under `fetch`"
    return None


def _in_foreign_syntax(pattern: str, bare: str) -> Mistake | None:
    if rule := re.fullmatch(r"(?:Read|Edit|Write)\((.+)\)", pattern):
        return "a pattern has no tool's name round it", f"write `{rule[1]}`"
    if re.search(r"\(.*\|.*\)|(^|[/*^])\\\.", bare) or re.fullmatch(r"\^.*\$", bare):
        help = "write `*` for any characters and `.` for a dot, and list each alternative"
        return "a pattern is no regular expression", help
    if "\\" in bare or re.search(r"[\w*]\\\*", pattern):
        slashed = re.sub(r"\\+", "/", pattern)
        slashed = f".{slashed}" if slashed[0] == "/" else slashed
        help = f"write `{slashed}`" + ("; `[*]` is a plain star" if "\\*" in pattern else "")
        return "names are separated by `/`, not `\\`", help
    if variable := re.search(r"\$\{\w+\}|\$[A-Z_][A-Z0-9_]+\b|%[A-Za-z_]{3,}%", bare):
        help = (
            f"write the path itself, from `./`, `~/` or `//`; `\\{variable[0][0]}` is a plain one"
        )
        return f"`{variable[0]}` is not expanded in a pattern", help
    if braces := re.search(r"\{[^{},]*,[^{}]*\}", bare):
        start, end = braces.span()
        options = pattern[start + 1 : end - 1].split(",")
        each = (pattern[:start] + option.strip() + pattern[end:] for option in options)
        return "braces are not expanded in a pattern", f"list each one: {listed(each)}"
    if ", " in bare:
        help = f"list each one: {listed(pattern.split(', '))}; `\\,` is a plain comma"
        return "this looks like several patterns in one", help
    return None


def _in_names(pattern: str, bare: str) -> Mistake | None:
    anchor, rest = split_anchor(pattern)
    names = rest.removesuffix("/").split("/") if rest else []
    if ".." in names:
        help = "name the place from the project (`./`), the home folder (`~/`) or the top (`//`)"
        return "a pattern can't go up with `..`", help
    if "" in names or "." in names:
        tidy = "/".join(name for name in names if name not in ("", "."))
        tidy += "/" if tidy and pattern.endswith(("/", "/.")) else ""
        start = anchor or ("" if "/" in tidy.rstrip("/") else "./")
        return f"`{pattern}` has an empty name or a `.` in it", f"write `{start}{tidy}`"
    if len(re.findall(r"\*+|\?|\[", bare)) > MAX_WILDCARDS:
        return f"a pattern has at most {MAX_WILDCARDS} wildcards", "use fewer, or name a folder"
    for name in names:
        if found := _in_name(name, pattern):
            return found
    return None


def _in_name(name: str, pattern: str) -> Mistake | None:
    def instead(better: str) -> str:
        return f"`{pattern.replace(name, better)}`"

    if name.startswith(" ") or re.search(r"(?<!\\) $", name):
        return f"`{pattern}` has a space beside a `/`", f"write {instead(name.strip())}"
    if "*" not in name and "[" not in name:
        return None
    tokens = re.findall(globs.TOKEN, name)
    if name != "**" and any(token.startswith("**") for token in tokens):
        one = re.sub(r"\*+", "*", name)
        deep = f", or {instead(f'**/{one}')} at any depth" if name[0] == "*" else ""
        return "`**` crosses folders only as a whole name", f"write {instead(one)}{deep}"
    escaped = instead(re.sub(r"(?<!\\)([\[\]])", r"\\\1", name))
    if "[" in tokens:
        return f"`{name}` has a `[` that is never closed", f"close it, or write {escaped}"
    # Web frameworks name files so, and a gate that took it for a class would close nothing.
    if re.fullmatch(r"\[[a-z][a-zA-Z_]+\]|\[+\.\.\..*|\[(id|slug)\]\..*", name):
        return f"the brackets in `{name}` match one character", f"for that name, write {escaped}"
    for token in tokens:
        if token[0] == "[" and (found := _in_class(token)):
            return found
    return None


def _in_class(token: str) -> Mistake | None:
    if re.fullmatch(r"\[:\w+:\]", token):
        return f"`{token}` needs brackets of its own", f"write `[{token}]`"
    for named, first, last in re.findall(globs.CLASS_ITEM, token[1 + (token[1] in "!^") : -1]):
        if named and named not in globs.NAMED_CLASSES:
            return f"no class is named `{named}`", f"use {listed(globs.NAMED_CLASSES, 'or', 12)}"
        if last and not (first + last).isascii():
            return (
                f"the range `{first}-{last}` goes beyond ASCII",
                "list its characters, or use `?`",
            )
        if last and last < first:
            return f"the range `{first}-{last}` runs backwards", f"write `{last}-{first}`"
    return None
