"""Cuts entries out of YAML text and puts others in, leaving the characters around them alone."""

import re
from bisect import bisect_right
from itertools import pairwise
from typing import Any

from obagent.source.edit.fragments import Style, quoted
from obagent.source.edit.layout import Entry, Span
from obagent.source.text import Source

# New entries, as a map or a list, by the kept entry that they follow. None is the front.
Additions = dict[Entry | None, Any]

_SPACES = re.compile(r"[ \t]*")
_LINE_REST = re.compile(r"[^\r\n]*")
_NOTHING_MORE = re.compile(r"[ \t]*(?:#[^\r\n]*)?[\r\n]")
_BLANK = re.compile(r"\s*")


class Splicer:
    def __init__(self, source: Source, root: Span, *, careful: bool) -> None:
        """With `careful`, no `|` block is written, since one can swallow the lines after it."""
        line_end = re.search(r"\r\n?|\n", source.text)
        self.newline = line_end[0] if line_end else "\n"
        ended = source.text.endswith(("\r", "\n")) or not source.text
        self.text = source.text if ended else source.text + self.newline
        self.line_starts = Source("", self.text).line_starts
        self.splices: list[tuple[int, int, str]] = []
        self.style = self._style(root, text_blocks=not careful)

    def result(self) -> str:
        pieces: list[str] = []
        cursor = 0
        for start, end, text in sorted(self.splices, key=lambda splice: splice[:2]):
            pieces += self.text[cursor:start], text
            cursor = max(cursor, end)
        return "".join([*pieces, self.text[cursor:]])

    def put(self, start: int, end: int, text: str = "") -> None:
        self.splices.append((start, end, text))

    def discard_within(self, span: Span) -> None:
        """Take back the latest changes, if they are inside a value that is to be replaced."""
        while self.splices and span.flow and span.start <= self.splices[-1][0] <= span.end:
            self.splices.pop()

    def borders_a_splice(self, spans: list[Span]) -> list[Span]:
        """Return those that have only blank space between them and a later change."""
        starts = [*sorted(start for start, _, _ in self.splices), len(self.text) + 1]
        return [
            span
            for span in spans
            if starts[bisect_right(starts, span.end - 1)] <= self._past(_BLANK, span.end)
        ]

    def replace_root(self, span: Span, value: Any) -> None:
        if span.start == span.end:
            end = len(self.text)
            self.put(end, end, self._block(self._document(value), 0))
            return
        first, *rest = self._document(value)
        if self._column(span.start):  # It follows `---`, or is indented.
            first, rest = "", [first, *rest]
        self._replace(span.start, span, first, rest, 0)

    def replace(self, parent: Span, entry: Entry, value: Any, anchor: str | None = None) -> None:
        """Give an entry another value."""
        span = entry.value
        if parent.flow or self._keeps_quotes(value, span):
            first, rest = self.inline(value, span), []
        else:
            first, *rest = self.style.lines({"k": value} if entry.key else [value])
            first = first.removeprefix("k:" if entry.key else "-").removeprefix(" ")
        first = f"&{anchor} {first}" if anchor else first
        start = span.start
        if entry.head is not None:
            beside = self._past(_SPACES, entry.head) == start and entry.head < start < span.end
            if not (beside and first and (entry.key or not rest)):
                start, first = entry.head, f" {first}".rstrip()
        self._replace(start, span, first, rest, self._column(entry.start))

    def inline(self, value: Any, old: Span) -> str:
        """Write a value on one line, in the quotes of the one that it replaces."""
        return (
            quoted(value, old.quote) if self._keeps_quotes(value, old) else self.style.inline(value)
        )

    def keep_comments(self, entry: Entry) -> None:
        """Give the comments of an entry that is removed lines of their own, where it stood."""
        spans = (span for part in (entry.key, entry.value) if part for span in part.walk())
        leaves = [span for span in spans if not span.entries]
        edges = [edge for leaf in leaves for edge in (leaf.start, leaf.end)]
        ends = [*edges[2::2], self._line_end(entry.end)]
        gaps = (self.text[start:end] for start, end in zip(edges[1::2], ends, strict=True))
        comments = [comment for gap in gaps for comment in re.findall(r"#[^\r\n]*", gap)]
        start = self._line_start(entry.start)
        self.put(start, start, self._block(comments, self._column(entry.start)))

    def change(self, span: Span, removed: set[Entry], added: Additions) -> None:
        """Remove and add entries. A flow collection must keep one, a block must have one after."""
        (self._change_flow if span.flow else self._change_block)(span, removed, added)

    def empty(self, span: Span, head: int | None) -> None:
        """Turn a block into `{}` or `[]`, keeping the comments between its entries."""
        brackets = "{}" if span.kind == "map" else "[]"
        first, *others = span.entries
        if head is not None and span.start == first.start and self._starts_line(first.start):
            self.put(head, head, f" {brackets}")
            others.append(first)
        else:
            level = head is not None and self._starts_line(first.start)
            self.put(first.start, self._line_end(first.end), " " * level + brackets)
        for entry in others:
            self._remove_lines(entry.start, entry.end)

    def _keeps_quotes(self, value: Any, old: Span) -> bool:
        return bool(old.quote) and isinstance(value, str) and "\n" not in value

    def _replace(self, start: int, span: Span, first: str, rest: list[str], column: int) -> None:
        below = self._next_line(span.end)
        if span.block_text or (span.entries and not span.flow):
            # Its lines go whole, but a comment beside its key stays.
            line_end = self._line_end(start)
            comment = re.search(r"[ \t]+#.*", self.text[start:line_end])
            heading = span.block_text or self._line_end(span.entries[0].start) > line_end
            first += comment[0] if comment and heading else ""
            self.put(start, self._line_end(span.end), first)
        else:
            self.put(start, span.end, first)
        if rest:
            self.put(below, below, self._block(rest, column))

    def _change_block(self, span: Span, removed: set[Entry], added: Additions) -> None:
        first = span.entries[0]
        column = self._column(first.start)
        front = self.style.lines(added[None]) if None in added else []
        if first not in removed:
            if front:
                self.put(
                    first.start, first.start, self._block(front, column)[column:] + " " * column
                )
        elif front:
            self.put(first.start, self._next_line(first.end), self._block(front, column)[column:])
        elif self._starts_line(first.start):
            self._remove_lines(first.start, first.end)
        else:
            self._remove_beside_dash(span, removed)
        for entry in span.entries:
            if entry in removed and entry is not first:
                self._remove_lines(entry.start, entry.end)
            elif entry in added:
                place = self._past_inner_comments(entry.end, column)
                self.put(place, place, self._block(self.style.lines(added[entry]), column))

    def _remove_beside_dash(self, span: Span, removed: set[Entry]) -> None:
        """Remove the entry on its parent's line, and move the next one up if it can be."""
        first = span.entries[0]
        for entry, following in pairwise(span.entries):
            if self._line_start(following.start) != self._next_line(entry.end):
                break
            if following not in removed:
                self.put(first.start, following.start)
                return
        self.put(first.start - 1, self._line_end(first.end))

    def _change_flow(self, span: Span, removed: set[Entry], added: Additions) -> None:
        kept = [entry for entry in span.entries if entry not in removed]
        last, closing_comma = kept[-1], span.entries[-1].comma is not None
        for before, entry in zip([None, *kept], kept, strict=False):
            if before in added:
                gap = self._gap_before(entry)
                text = "".join(f"{item},{gap}" for item in self._flow_items(added[before]))
                self.put(entry.start, entry.start, text)
        for entry in span.entries:
            if entry in removed:
                self._remove_from_flow(entry, after_the_last=entry.start > last.start)
        items = self._flow_items(added[last]) if last in added else []
        last_end = last.end if last.comma is None else last.comma + 1
        if items and self._has_own_lines(last.start, last_end):
            gap, place = self._gap_before(last), self._line_end(last_end)
            self.put(last.end, last.end, "," * (last.comma is None))
            self.put(place, place, ",".join(gap + item for item in items) + "," * closing_comma)
            return
        if items:
            bare_colon = last.head == last.end  # `a:,` would be one word.
            self.put(last.end, last.end, " " * bare_colon + "".join(f", {item}" for item in items))
        if last.comma is not None and not closing_comma:
            self.put(last.comma, last.comma + 1)

    def _remove_from_flow(self, entry: Entry, *, after_the_last: bool) -> None:
        start, end = entry.start, entry.end
        if entry.comma == self._past(_SPACES, end):
            end = entry.comma + 1
        elif entry.comma is not None:
            self.put(entry.comma, entry.comma + 1)
        if self._has_own_lines(start, end):
            self._remove_lines(start, end)
        elif (after_the_last or _NOTHING_MORE.match(self.text, end)) and not self._starts_line(
            start
        ):
            self.put(start - (self.text[start - 1] == " "), end)
        else:
            self.put(start, self._past(_SPACES, end))

    def _flow_items(self, entries: Any) -> list[str]:
        if isinstance(entries, dict):
            return [self.style.inline({key: value})[1:-1] for key, value in entries.items()]
        return [self.style.inline(item) for item in entries]

    def _document(self, value: Any) -> list[str]:
        if isinstance(value, dict | list) and value:
            return self.style.lines(value)
        return [self.style.inline(value)]

    def _block(self, lines: list[str], column: int) -> str:
        return "".join(" " * column * bool(line) + line + self.newline for line in lines)

    def _style(self, root: Span, *, text_blocks: bool) -> Style:
        """Indent as the file's first nested map and list are indented."""
        steps: dict[str, int] = {}
        for span in root.walk():
            for entry in span.entries:
                if entry.key and entry.value.entries and not entry.value.flow:
                    step = self._column(entry.value.entries[0].start) - self._column(entry.start)
                    steps.setdefault(entry.value.kind, min(step, 8))
        indent = max(steps.get("map", 2), 2)
        return Style(indent, steps.get("list", indent), text_blocks)

    def _remove_lines(self, start: int, end: int) -> None:
        self.put(self._line_start(start), self._next_line(end))

    def _past_inner_comments(self, end: int, column: int) -> int:
        """Find the next line that isn't a comment indented under the entry that ends here."""
        line = self._next_line(end)
        while (mark := self._past(_SPACES, line)) - line > column and self.text[mark] == "#":
            line = self._next_line(mark)
        return line

    def _gap_before(self, entry: Entry) -> str:
        if self._starts_line(entry.start):
            return self.newline + " " * self._column(entry.start)
        return " "

    def _has_own_lines(self, start: int, end: int) -> bool:
        return self._starts_line(start) and bool(_NOTHING_MORE.match(self.text, end))

    def _starts_line(self, offset: int) -> bool:
        return self._past(_SPACES, self._line_start(offset)) >= offset

    def _column(self, offset: int) -> int:
        return offset - self._line_start(offset)

    def _line_start(self, offset: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, offset) - 1]

    def _next_line(self, offset: int) -> int:
        return self.line_starts[bisect_right(self.line_starts, offset)]

    def _line_end(self, offset: int) -> int:
        return self._past(_LINE_REST, offset)

    def _past(self, pattern: re.Pattern[str], offset: int) -> int:
        found = pattern.match(self.text, offset)
        return found.end() if found else offset
