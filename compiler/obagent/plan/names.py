"""Names of tools, agents and models are matched exactly, or by a prefix that ends in `*`."""

from collections.abc import Collection, Iterable

MAIN = "main"
REPLY_TOOL = "send_message"


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Say whether a pattern covers `name`. If `name` is a pattern itself, all that it matches."""
    return any(
        name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
        for pattern in patterns
    )


def matching(pattern: str, names: Collection[str]) -> list[str]:
    if pattern.endswith("*"):
        prefix = pattern[:-1]
        return [name for name in names if name.startswith(prefix)]
    return [pattern] if pattern in names else []
