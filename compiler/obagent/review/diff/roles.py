"""What a change to each field of a role means."""

from collections.abc import Iterator

from obagent.judge.order import SUBSET, SUPERSET
from obagent.plan.role import Role
from obagent.review.diff.change import Finding, quoted
from obagent.review.diff.fields import (
    by,
    came_or_went,
    label,
    neutral,
    prompt,
)
from obagent.review.diff.walk import Handler, Spot, unordered

_ROLE_IDENTITY = ("hub", "id", "name", "version", "manifestDigest", "archiveSha256")


def role_name(role: Role) -> str:
    name = quoted(f"{role.hub}/{role.name}@{role.version}")
    return f"{name} ({role.trust}, digest {quoted(role.bundle_digest[:19])})"


def _bundle(spot: Spot) -> Iterator[Finding]:
    old, new = (role_name(entry.role) for entry in spot.entries if entry.role)
    yield Finding("widen", spot.subject, f" will now run the role {new}", (f"it was {old}",))


def _with_bundle(spot: Spot) -> Iterator[Finding]:
    """For what a new digest already stands for."""
    if len({entry.role.bundle_digest for entry in spot.entries if entry.role}) == 1:
        yield from unordered(spot)


def skill_changes(spot: Spot) -> Iterator[Finding]:
    if spot.new is None:
        yield spot.says("prompt", "is removed")
        return
    yield from prompt(spot.at("description", new=spot.new.description))
    for path, text in spot.new.files.items():
        yield from prompt(spot.at("files", path, new=text))
    for path in spot.new.images:
        yield from _image(spot.at("images", path, new=path))


def _image(spot: Spot) -> Iterator[Finding]:
    yield spot.says("prompt", "changes" if spot.old and spot.new else came_or_went(spot))


ROLE_FIELDS: dict[str, Handler] = {
    "entries.*.role": lambda spot: [spot.says("widen", came_or_went(spot))],
    "entries.*.role.bundleDigest": _bundle,
    **{f"entries.*.role.{key}": _with_bundle for key in _ROLE_IDENTITY},
    "entries.*.role.trust": unordered,
    "entries.*.role.promptMode": unordered,
    "entries.*.role.displayName": label,
    "entries.*.role.description": label,
    "entries.*.role.tags": neutral,
    "entries.*.role.skills.*": skill_changes,
    "entries.*.role.skills.*.description": prompt,
    "entries.*.role.skills.*.files.*": prompt,
    "entries.*.role.skills.*.images.*": _image,
    "entries.*.role.granted": by(SUBSET),
    "entries.*.role.approvedInAdvance": by(SUBSET),
    "entries.*.role.notGranted": neutral,
    "entries.*.role.denied": by(SUPERSET),
    "entries.*.role.receipt": lambda spot: [spot.says("neutral", "changes")],
}
