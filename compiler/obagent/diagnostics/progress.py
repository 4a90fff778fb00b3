"""A progress bar for work that a person waits for."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import click

T = TypeVar("T")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Give a function that advances the bar. The bar shows only on a terminal, then goes."""
    if not (total and sys.stderr.isatty()):
        yield lambda _: None
        return
    step = max(1, total // 200)
    with click.progressbar(
        length=total, label=title, file=sys.stderr, update_min_steps=step
    ) as bar:
        yield bar.update
    click.echo("\x1b[A\x1b[K", err=True, nl=False)


def with_progress(
    title: str, items: Iterable[T], total: int, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Yield the items, whose sizes come to `total`."""
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance(size(item))
