"""What all parts of a plan have in common."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated

from msgspec import Meta, Struct

Names = tuple[str, ...]


def doc(description: str) -> Meta:
    """Describe a field. The description goes into the plan's JSON Schema."""
    return Meta(description=description)


class Record(Struct, frozen=True, rename="camel", omit_defaults=True, forbid_unknown_fields=True):
    pass


class Text(Record, frozen=True):
    """Prompt text. Every character is literal, except for the markers under `variables`."""

    lines: Annotated[Names, doc("The text, split at line feeds.")]
    variables: Annotated[
        dict[str, str], doc("Each marker in the text, with the live variable that replaces it.")
    ] = {}

    @classmethod
    def literal(cls, text: str) -> "Text":
        return cls(tuple(text.split("\n")))

    def render(self, values: Mapping[str, str] | None = None) -> str:
        """Fill in live variables. One that has no value reads `{{name}}`."""
        text = "\n".join(self.lines)
        if not self.variables:
            return text
        filled = {
            marker: (values or {}).get(name, "{{" + name + "}}")
            for marker, name in self.variables.items()
        }
        return re.sub("|".join(map(re.escape, filled)), lambda found: filled[found[0]], text)


def names(items: Iterable[str]) -> Names:
    """A plan's lists are sets: sorted, with no repeats."""
    return (*sorted({*items}),)
