"""A text file that can say where each of its characters stands."""

import re
from bisect import bisect_right

from obagent.diagnostics import Diagnostic, Position, Refusal, refusal

MAX_LINES = 2_000_000


class Source:
    def __init__(self, name: str, text: str, *, built_in: bool = False) -> None:
        self.name = name  # As diagnostics show it.
        self.text = text
        self.built_in = built_in
        self._excerpts: dict[int, str] = {}  # Shared, as one long line may hold many mistakes.
        self._starts, self._breaks = [0], re.finditer("\r\n?|\n", text)

    @property
    def line_starts(self) -> list[int]:
        return self._starts_past(len(self.text))

    def _starts_past(self, offset: int) -> list[int]:
        """Find lines only as far as is asked, which in a sound policy is seldom far."""
        while self._starts[-1] <= offset and (found := next(self._breaks, None)):
            self._starts.append(found.end())
        return self._starts

    def with_line_feeds(self) -> "Source":
        """Return the same file with every line ending in LF."""
        return Source(self.name, self.text.replace("\r\n", "\n").replace("\r", "\n"))

    def position(self, start: int, end: int = 0) -> Position:
        """Locate the characters from `start` to `end`, as far as they are on one line."""
        starts = self._starts_past(start)
        line = bisect_right(starts, start)
        first = starts[line - 1]
        if line not in self._excerpts:
            last = starts[line] if line < len(starts) else None
            self._excerpts[line] = self.text[first:last].rstrip("\r\n")
        excerpt = self._excerpts[line]
        width = max(1, min(end, first + len(excerpt)) - start)
        return Position(self.name, line, start - first + 1, width, excerpt)


def decode(name: str, data: bytes) -> Source:
    """Read UTF-8, without its byte-order mark. Line ends stay as they are."""
    if len(data) > MAX_LINES and max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        message = f"this file has more than {MAX_LINES:,} lines"
        raise refusal("limit-exceeded", message, Position(name), "split it")
    try:
        return Source(name, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Refusal(
            Diagnostic(
                code="not-utf8",
                message="this file's encoding is not UTF-8",
                at=Position(name, error.object.count(b"\n", 0, error.start) + 1),
                help="save it as UTF-8; `>` in Windows PowerShell writes UTF-16, "
                "and older editors write a code page",
            )
        ) from None
