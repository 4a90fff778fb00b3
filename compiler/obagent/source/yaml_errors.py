"""Says why a file is not YAML, in terms of what its author did."""

import re

from yaml import MarkedYAMLError

from obagent.diagnostics import Diagnostic, Refusal, Related
from obagent.source.text import Source

# What YAML forbids, and the separators that libyaml reads as line breaks although an editor
# shows none: after one, the rest of a comment would count as policy.
_FORBIDDEN = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]"
_ALLOWED_ASCII = bytes([9, 10, 13, *range(32, 127)])

# The first pattern that matches a line near the error names the likely cause.
_CAUSES = (
    (r"^(<{7}|={7}|>{7})( |$)", "this is a merge conflict: keep one side and delete the markers"),
    (r"^```", "delete the Markdown fence around the YAML"),
    (r"^ *\t\s*$", "delete the tab on this blank line"),
    (r"^ *\t", "indent with spaces: YAML forbids tabs there"),
    (r"^[ -]*[\xa0\u3000]|:[\xa0\u3000]", "replace the non-breaking space by a plain one"),
    (r"^\s*[\w.-]+：", "replace the full-width colon `：` by `: `"),
    (r"[:,\[-] *[“”‘’]", "replace the curly quotes by straight ones"),
    (r": +[{][{%]", "put text that starts with `{{` or `{%` in quotes, or in a `|` block"),
    (r"[:,\[-] *[*@`%]", "put text that starts with `*`, `@`, `%` or a backtick in quotes"),
    (r"^\s*[\w.-]+: +[^\s\"'\[{].*:( |$)", "put text that holds `: ` in quotes, or in a `|` block"),
    (r"^\s*[\w.-]+:\S", "put a space after the colon"),
    (r'"[^"]*\\', "in double quotes a backslash starts an escape: use single quotes"),
)


def check_characters(source: Source) -> None:
    text = source.text
    if text.isascii() and not text.encode().translate(None, _ALLOWED_ASCII):
        return
    if found := re.search(_FORBIDDEN, text):
        number = f"{ord(found[0]):04X}"
        help = f'delete it, or write "\\u{number}" inside double quotes'
        raise Refusal(
            Diagnostic(
                code="yaml-syntax",
                message=f"the invisible character U+{number} is not allowed in YAML",
                at=source.position(found.start()),
                help="save the file as UTF-8, not UTF-16" if found[0] == "\0" else help,
            )
        )


def syntax_error(source: Source, error: MarkedYAMLError) -> Diagnostic:
    at = source.position(error.problem_mark.index if error.problem_mark else 0)
    opened = source.position(error.context_mark.index) if error.context_mark else at
    above = source.position(source.line_starts[max(0, at.line - 2)])
    causes = (
        cause
        for place in (at, opened, above)
        for pattern, cause in _CAUSES
        if re.search(pattern, place.excerpt[:500])
    )
    return Diagnostic(
        code="yaml-syntax",
        message=f"this is not valid YAML: {error.problem}",
        at=at,
        related=(Related(str(error.context), opened),) if opened != at else (),
        help=next(causes, "check the indentation, and that each quote and bracket is closed"),
    )
