"""Roles as a person reads about them, before or after adding one."""

from collections.abc import Iterator, Sequence
from typing import Literal

from click import style
from msgspec import Struct, to_builtins

from obagent.diagnostics import Position
from obagent.diagnostics.wording import visible, without_log_commands
from obagent.passes.grants import Grants
from obagent.passes.role_grant import RoleGrant
from obagent.policy.model import Entry
from obagent.roles.browsing import Hubs, Listing, bundle_of
from obagent.roles.hubs.trust import distrust, trust_of
from obagent.roles.selector import Selector, role_entries

_NOWHERE = Position("")
_COLOURS = {"granted": "green", "needs-approval": "yellow", "refused": "red"}


class Outcome(Struct, frozen=True):
    """What a policy would do with one capability that a role lists."""

    id: str
    kind: Literal["required", "optional", "denied"]
    verdict: Literal["granted", "needs-approval", "refused", "denied"]
    reason: str  # The role's.
    obstacle: str = ""  # The policy's.


class Inspection(Struct, frozen=True):
    listing: Listing
    capabilities: list[Outcome]
    skills: list[str]
    limits: dict[str, int]
    prompt: str
    refusals: list[str]  # Why the policy would refuse the role as a whole.


def inspect_role(hubs: Hubs, grants: Grants, wanted: Selector) -> Inspection:
    """Judge a role as the policy's entry for it would have it, or else as a new entry would."""
    listing = hubs.find(wanted)
    bundle, hub, row = bundle_of(listing), listing.hub, listing.row
    entries = role_entries(hubs.policy).items()
    ids = [id for id, role in sorted(entries) if (role.hub, role.name) == (hub.name, row.name)]
    entry = hubs.policy.entries[ids[0]] if ids else Entry()
    grant = RoleGrant(grants, hub.name, bundle, entry.approve, entry.deny_tools)
    claimed = None if listing.bundle else row.trust
    refusals = [distrust(hub, row, bundle.digest, claimed), *grant.refusals(_NOWHERE)]
    return Inspection(
        listing,
        [*_verdicts(grant)],
        [*bundle.skill_descriptions],
        {str(key): value for key, value in bundle.manifest.spec.limits.items()},
        bundle.prompt,
        [found.message for found in refusals if found],
    )


def _verdicts(grant: RoleGrant) -> Iterator[Outcome]:
    for id, request in (grant.required | grant.optional).items():
        kind: Literal["required", "optional"] = "required" if id in grant.required else "optional"
        reason = request.data["reason"]
        if obstacle := grant.obstacle(id, _NOWHERE):
            places = (note.at for note in obstacle.related if note.at)
            rule = "".join(f" ({at.file}:{at.line})" for at in places)
            yield Outcome(id, kind, "refused", reason, obstacle.message + rule)
        else:
            waits = grant.needs_approval(id) and id not in grant.approve
            yield Outcome(id, kind, "needs-approval" if waits else "granted", reason)
    for id, request in grant.denied.items():
        yield Outcome(id, "denied", "denied", request.data["reason"])


def listing_data(listing: Listing) -> dict[str, object]:
    trust = trust_of(listing.hub, listing.row.publisher)
    return {"hub": listing.hub.name, **to_builtins(listing.row), "trust": trust}


def inspection_data(found: Inspection) -> dict[str, object]:
    details = {key: getattr(found, key) for key in found.__struct_fields__ if key != "listing"}
    return {
        **listing_data(found.listing),
        "vendored": found.listing.vendored,
        **to_builtins(details),
    }


def render_listings(listings: Sequence[Listing]) -> str:
    text = "".join(
        f"{style(str(each.selector), bold=True)}  {_standing(each)}  [{', '.join(each.row.tags)}]\n"
        f"  {_line(each.row.description)}\n"
        for each in listings
    )
    return without_log_commands(text)


def render_inspection(found: Inspection, *, prompt: bool) -> str:
    listing, row = found.listing, found.listing.row
    source = "the vendored copy" if listing.vendored else "the hub"
    facts = {
        "publisher": row.publisher,
        "trust": _standing(listing),
        "license": row.license,
        "tags": ", ".join(row.tags),
        "skills": ", ".join(found.skills) or "none",
        "limits": ", ".join(f"{key} {value}" for key, value in found.limits.items()),
        "manifest": row.manifest_digest,
        "bundle": row.bundle_digest,
        "read from": source,
    }
    lines = [style(f"{listing.selector}: {_line(row.display_name)}", bold=True)]
    lines += [_line(row.description), "", *(f"{key:10} {_line(facts[key])}" for key in facts), ""]
    for each in found.capabilities:
        verdict = style(f"{each.verdict:14}", fg=_COLOURS.get(each.verdict))
        kind = "" if each.kind == "denied" else each.kind
        lines.append(f"{each.id:20} {kind:8} {verdict} {_line(each.reason)}")
        lines += [f"{'':21}{_line(each.obstacle)}"] if each.obstacle else []
    lines += ["", f"This policy {'refuses' if found.refusals else 'accepts'} the role."]
    lines += [f"- {_line(refusal)}" for refusal in found.refusals]
    lines += ["", visible(found.prompt.replace("\r\n", "\n"), keep="\n\t")] if prompt else []
    return without_log_commands("\n".join(lines) + "\n")


def _standing(listing: Listing) -> str:
    """The catalog's own word on trust is never shown: only the policy's settings count."""
    if listing.row.bundle_digest in listing.hub.revoked:
        return "revoked"
    return trust_of(listing.hub, listing.row.publisher)


def _line(text: str) -> str:
    return visible(text.replace("\n", " ").strip())
