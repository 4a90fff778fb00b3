"""How a role is named."""

import re

from msgspec import Struct


class Selector(Struct, frozen=True):
    hub: str  # On the command line, it may be empty or be a publisher.
    name: str
    version: str = ""  # Empty for the pinned one.

    @classmethod
    def parse(cls, text: str) -> "Selector":
        role, _, version = text.partition("@")
        hub, _, name = role.rpartition("/")
        return cls(hub, name, version)

    @property
    def is_well_formed(self) -> bool:
        return bool(re.fullmatch(r"([a-z0-9.-]+/)?[a-z0-9-]+(@[0-9A-Za-z.+-]+)?", str(self)))

    def __str__(self) -> str:
        role = f"{self.hub}/{self.name}" if self.hub else self.name
        return f"{role}@{self.version}" if self.version else role
