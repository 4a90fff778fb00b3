"""A progress bar for work that a person waits for."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import click

T = TypeVar("T")


def with_progress(
    title: str, items: Iterable[T], total: int, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Yield the items, whose sizes come to `total`. The bar shows only on a terminal, then goes."""
    if not (total and sys.stderr.isatty()):
        yield from items
        return
    with click.progressbar(length=total, label=title, file=sys.stderr) as bar:
        for item in items:
            yield item
            bar.update(size(item))
    click.echo("\x1b[A\x1b[K", err=True, nl=False)
