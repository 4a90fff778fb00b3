"""Arguments that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_POLICY = Path("policy.yml")
FILE = click.Path(dir_okay=False, path_type=Path)
POLICY_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def policy_or_default(path: Path | None) -> Path:
    if path is None and not DEFAULT_POLICY.exists():
        raise click.UsageError("there is no policy.yml here: name a file, or run `obagent init`")
    return path or DEFAULT_POLICY


def policy_argument(name: str = "policy") -> Callable[[F], F]:
    """A file that exists, and is policy.yml unless another is named."""
    return click.argument(
        name, required=False, type=POLICY_FILE, callback=lambda _, __, path: policy_or_default(path)
    )
