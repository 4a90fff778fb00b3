"""How a role is named."""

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

    def __str__(self) -> str:
        role = f"{self.hub}/{self.name}" if self.hub else self.name
        return f"{role}@{self.version}" if self.version else role
