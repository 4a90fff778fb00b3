"""Finds where in its file a part of a template was written, whatever YAML did to the text."""

import re

from jinja2 import TemplateSyntaxError

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.passes.template.filters import JINJA
from obagent.source.node import Node

LITERAL_ADVICE = "If the braces are meant as text, use `literal: true` or `{% raw %}`"
_TAG = re.compile(r"\{[{%](?:.{0,400}?[}%]\})?")


def place_of(text: Node, line: int, word: str = "") -> Position:
    """Locate `word` inside a tag on that line of the template, or else the line's first tag."""
    start, end = _span_of_line(text.data, line)
    tags = [*_TAG.finditer(text.data, start, end)]
    if word:
        pattern = re.compile(rf"\b{word}\b" if word.isidentifier() else re.escape(word))
        for span in (*(tag.span() for tag in tags), (start, end)):
            if found := pattern.search(text.data, *span):
                return _in_file(text, *found.span())
    return _in_file(text, *(tags[0].span() if tags else (start, end)))


def syntax_error(text: Node, error: TemplateSyntaxError) -> Diagnostic:
    start, end = _span_of_line(text.data, error.lineno)
    tags = [*_TAG.finditer(text.data, start, end)]
    culprit = next((tag for tag in tags if _is_broken(tag[0])), tags[0] if tags else None)
    opened = max(text.data.rfind(opening, 0, start) for opening in ("{{", "{%"))
    note = Related("the tag opens here", _in_file(text, opened, opened + 2))
    return Diagnostic(
        code="template-syntax",
        message=f"this is not a valid template: {error.message}",
        at=_in_file(text, *(culprit.span() if culprit else (start, end))),
        related=(note,) if not culprit and opened >= 0 else (),
        help=f"mend the tag. {LITERAL_ADVICE}",
    )


def _is_broken(tag: str) -> bool:
    try:
        JINJA.parse(tag)
    except TemplateSyntaxError:
        return tag.startswith("{{")  # A sound `{% if %}` fails too, without its end.
    return False


def _span_of_line(text: str, line: int) -> tuple[int, int]:
    """Return where a line's content starts and ends. Past the end, the last line's."""
    lines = text.split("\n", line)[:line]
    end = sum(map(len, lines)) + len(lines) - 1
    return end - len(lines[-1].lstrip()), end


def _in_file(text: Node, start: int, end: int) -> Position:
    """Map a span of the value to the file. Folding and escapes move text, but no `{`."""
    source, value = text.source, text.data
    if source.text == value:  # A prompt file.
        return source.position(start, end)
    raw = source.text[text.start : text.end]
    header = re.match(r"(?:[&!]\S*\s+)*[|>].*", raw)  # A block's header may end in a comment.
    offset = header.end() if header else 0
    braces = [brace.start() for brace in re.compile(r"\{").finditer(raw, offset)]
    passed = value.count("{", 0, start + 1)
    if 0 < passed <= len(braces):
        offset = braces[passed - 1]
    first_word = value[start:end].split(maxsplit=1)[:1]
    found = text.start + max(offset, raw.find("".join(first_word), offset))
    return source.position(found, found + end - start)
