"""A role's role.yaml: what it is, and what it asks of a host."""

from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from obagent.diagnostics import Diagnostic, Refusal, Related
from obagent.roles.bundles.documents import read_document
from obagent.roles.bundles.files import is_plain_path
from obagent.source.node import Node
from obagent.source.text import Source

NETWORK = frozenset({"network.fetch", "web.search", "browser.operate"})


class Part(msgspec.Struct, frozen=True, rename="camel"):
    """The schemas judge RoleHub's documents. These types hold only what obagent uses."""


class Metadata(Part, frozen=True):
    id: str
    name: str
    publisher: str
    version: str
    display_name: str
    description: str
    license: str
    tags: tuple[str, ...]


class Prompt(Part, frozen=True):
    path: str
    mode: Literal["append", "replace"]


class SkillFolder(Part, frozen=True):
    name: str
    path: str
    required: bool


class Request(Part, frozen=True):
    id: str
    reason: str
    approval: Literal["ask"] | None = None


class Requests(Part, frozen=True):
    required: tuple[Request, ...]
    optional: tuple[Request, ...]
    denied: tuple[Request, ...]


class Isolation(Part, frozen=True):
    scope: Literal["session", "process"]
    filesystem: Literal["denied", "read-only", "workspace-write"]
    network: Literal["denied", "approval-required", "allowlisted", "unrestricted"]
    allowed_hosts: tuple[str, ...] = ()

    @property
    def rules_out(self) -> dict[str, str]:
        """Each capability that the isolation excludes, with the key that does."""
        excluded = dict.fromkeys(NETWORK if self.network == "denied" else (), "network")
        if self.filesystem != "workspace-write":
            excluded["filesystem.write"] = "filesystem"
        if self.filesystem == "denied":
            excluded["filesystem.read"] = "filesystem"
        return excluded


class Secret(Part, frozen=True):
    name: str
    required: bool


class Evals(Part, frozen=True):
    path: str


class Spec(Part, frozen=True):
    prompt: Prompt
    skills: tuple[SkillFolder, ...]
    capabilities: Requests
    isolation: Isolation
    limits: dict[Literal["maxTurns", "timeoutSeconds", "maxOutputBytes"], int]
    secrets: tuple[Secret, ...]
    evals: Evals


class Manifest(Part, frozen=True):
    metadata: Metadata
    spec: Spec


def read_manifest(source: Source) -> tuple[Manifest, Node]:
    node = read_document(source, "role")
    limits = node.data["spec"]["limits"]
    limits |= {key: int(value) for key, value in limits.items()}  # JavaScript has no 12.0.
    manifest = msgspec.convert(node.data, Manifest)
    if mistakes := [*_contradictions(manifest, node)]:
        raise Refusal(*mistakes)
    return manifest, node


def invalid(node: Node, message: str, help: str, *related: Related) -> Diagnostic:
    return Diagnostic(code="invalid-role", message=message, at=node.at, help=help, related=related)


def repeats(items: Iterable[Node], key: str) -> Iterator[Diagnostic]:
    """Report each item whose `key` an earlier one has."""
    seen: dict[str, Node] = {}
    for node in (item.fields[key] for item in items):
        if node.data in seen:
            first = Related("it is first listed here", seen[node.data].at)
            yield invalid(node, f"`{node.data}` is listed twice", "keep one of the two", first)
        seen[node.data] = node


def _contradictions(manifest: Manifest, root: Node) -> Iterator[Diagnostic]:
    metadata, spec, written = manifest.metadata, manifest.spec, root.fields["spec"]
    if metadata.id != (id := f"{metadata.publisher}/{metadata.name}"):
        message = "`id` must be the publisher and the name"
        yield invalid(root.nearest("metadata", "id"), message, f"write `{id}`")
    skills = written.fields["skills"].items
    yield from repeats(skills, "name")
    for part in (written.fields["prompt"], written.fields["evals"], *skills):
        path, name = part.fields["path"], part.data.get("name")
        if not is_plain_path(path.data):
            help = "write it without `.`, `..`, `//` or a final `/`"
            yield invalid(path, f"`{path.data}` is not a plain relative path", help)
        elif name and path.data.rpartition("/")[2] != name:
            yield invalid(path, "a skill's folder must have its name", f"end it in `{name}`")
    if (spec.isolation.network == "allowlisted") != bool(spec.isolation.allowed_hosts):
        message = "`allowedHosts` and `network: allowlisted` go together"
        yield invalid(written.nearest("isolation", "network"), message, "give both, or neither")
    yield from _capability_contradictions(spec, written)


def _capability_contradictions(spec: Spec, written: Node) -> Iterator[Diagnostic]:
    requests, lists = spec.capabilities, written.fields["capabilities"].fields
    yield from repeats((item for kind in lists.values() for item in kind.items), "id")
    for request, node in zip(requests.required, lists["required"].items, strict=True):
        if request.approval:
            help = "remove `approval`, or make the capability optional"
            yield invalid(node.fields["approval"], "a required capability can't be `ask`", help)
        if key := spec.isolation.rules_out.get(request.id):
            rule = Related("the isolation is set here", written.nearest("isolation", key).at)
            message = f"the role requires `{request.id}`, which its isolation rules out"
            yield invalid(node.fields["id"], message, "change one of the two", rule)
    if "secrets.use" not in {request.id for request in requests.required + requests.optional}:
        for secret, node in zip(spec.secrets, written.fields["secrets"].items, strict=True):
            if secret.required:
                message = f"the required secret `{secret.name}` needs `secrets.use`"
                yield invalid(node, message, "request that capability, or remove the secret")
