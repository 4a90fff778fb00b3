"""The typed policy. Its keys are those of schemas/policy.schema.json."""

from collections.abc import Collection
from typing import Any, Literal

from msgspec import Struct, convert, field

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.codes import Code
from obagent.plan.model import VERBS, Action, Audience, Limits, Mode, Model, Only, Verb
from obagent.plan.record import Names
from obagent.source.node import KeyPath, Node


class Section(Struct, frozen=True, rename="camel"):
    pass


class Prompt(Section, frozen=True):
    """The long form of a prompt. Loading has put a file's content under `text`."""

    text: str = ""
    literal: bool = False


class Entry(Section, frozen=True):
    when: str | Prompt | None = None
    persona: str | Prompt | None = None
    opens: Names | None = None
    role: str | None = None
    name: str | None = None
    description: str = ""
    selected: bool = False
    disabled: bool = False
    modes: tuple[Mode, ...] = ("one-shot",)
    context: Literal["fresh", "fork"] = "fresh"
    model: str | Model | tuple[str | Model, ...] | None = None
    permission: Literal["readonly", "full"] = "readonly"
    capabilities: Names | None = None
    deny_tools: Names = ()
    limits: Limits | None = None
    only: Only | None = None
    fixed: Names = ()
    digest: str | None = None
    approve: Names = ()


class Gate(Section, frozen=True):
    action: Action = "deny"
    tools: Names = ()
    capabilities: Names = ()
    read: Names = ()
    write: Names = ()
    run: Names = ()
    fetch: Names = ()
    except_: Names = field(default=(), name="except")
    applies_to: Audience | Names = "all"
    sandbox: bool = True
    message: str = ""
    accept: dict[str, str] = {}
    if_present: bool = False
    disabled: bool = False

    @property
    def verbs(self) -> list[Verb]:
        """A gate on tools has none."""
        return [verb for verb in VERBS if getattr(self, verb)]


class Hub(Section, frozen=True):
    catalog_url: str | None = None
    archive_url_template: str | None = None
    path: str | None = None  # Loading has made it absolute.
    trusted_publishers: Names = ()
    allow_community_roles: bool = False
    allowed_capabilities: Names = (
        "filesystem.read",
        "filesystem.write",
        "network.fetch",
        "room.message",
        "source-control.read",
        "web.search",
    )
    allowed_redirect_hosts: Names = ()
    revoked: Names = ()
    fetch_timeout_ms: int = 15_000
    max_catalog_cache_age_ms: int = 86_400_000
    max_catalog_bytes: int = 2_000_000
    max_archive_bytes: int = 20_000_000


class Segment(Section, frozen=True):
    text: str | Prompt | None = None
    applies_to: Audience = "all"


class Check(Section, frozen=True):
    agent: str | None = None
    except_: Names = field(default=(), name="except")
    can: tuple[str | dict[Verb, str], ...] = ()
    cannot: tuple[str | dict[Verb, str], ...] = ()


class Allowlists(Section, frozen=True):
    read_only_tools: Names
    prompt_variables: Names
    models: Names
    paths: Names
    capabilities: Names | None = None  # None allows all.


class Session(Section, frozen=True):
    enabled: bool
    locked: bool
    child_reply_to_parent: bool
    presets: dict[str, Names] = {}
    models: Names = ("*",)


class Authoring(Section, frozen=True):
    enabled: bool
    scope: Literal["own", "all"]
    max_entries: int
    capabilities: Names


class Policy(Section, frozen=True, kw_only=True):
    """All layers over the defaults, as one value. `tree` says where each part was written."""

    capabilities: dict[str, Names] = {}
    allowlists: Allowlists
    gates: dict[str, Gate]
    hubs: dict[str, Hub]
    segments: dict[str, Segment] = {}
    entries: dict[str, Entry]
    session: Session
    authoring: Authoring
    checks: dict[str, Check] = {}
    tree: Node
    # Entries, gates and the like that lost a wrong value. What they lack is already reported.
    damaged: frozenset[Any] = frozenset()

    def at(self, *path: str | int) -> Position:
        """Locate a value or, where it is left to its default, the key that would hold it."""
        node = self.tree.find(*path)
        return node.at if node else self.key_at(*path)

    def key_at(self, *path: str | int) -> Position:
        return self.tree.nearest(*path).key_at

    def is_built_in(self, *path: str | int) -> bool:
        return self.tree.nearest(*path).source.built_in

    def error(
        self, code: Code, path: KeyPath, message: str, help: str, *related: Related
    ) -> Diagnostic:
        return Diagnostic(code=code, message=message, at=self.at(*path), help=help, related=related)

    def missing(self, path: KeyPath, what: str, help: str) -> list[Diagnostic]:
        """Report that the map at `path` lacks something, unless a reported mistake removed it."""
        if path[:2] in self.damaged:
            return []
        message = f"`{path[-1]}` needs {what}"
        return [Diagnostic(code="missing-key", message=message, at=self.key_at(*path), help=help)]


def typed_policy(tree: Node, damaged: Collection[KeyPath] = ()) -> Policy:
    # Not strict, because JSON Schema counts 4.0 as a whole number.
    return convert({**tree.data, "tree": tree, "damaged": damaged}, Policy, strict=False)
