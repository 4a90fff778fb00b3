"""Turns a verified role and its entry into the plan's child and role."""

from base64 import b64encode

from msgspec import Struct, convert
from msgspec.structs import astuple

from obagent.diagnostics import Diagnostic
from obagent.passes.grants import Grants
from obagent.passes.role_grant import SKILL_TOOL, RoleGrant
from obagent.passes.toolbox import items_at
from obagent.plan.model import Limits
from obagent.plan.record import Names, Text, names
from obagent.plan.role import Role, Skill
from obagent.policy.model import Policy
from obagent.roles.bundles.bundle import Bundle
from obagent.roles.bundles.compose import receipt, role_prompt
from obagent.roles.bundles.files import is_text
from obagent.roles.bundles.manifest import SkillFolder
from obagent.roles.resolution import VerifiedRole


class GrantedRole(Struct, frozen=True):
    role: Role
    persona: Text
    tools: frozenset[str]  # Final: the entry's `denyTools` are already out.
    requires: Names
    limits: Limits  # The role's and the entry's, by minimum.


def grant_role(
    policy: Policy, id: str, verified: VerifiedRole, grants: Grants
) -> tuple[GrantedRole | None, list[Diagnostic]]:
    entry, bundle = policy.entries[id], verified.bundle
    spec, metadata = bundle.manifest.spec, bundle.metadata
    grant = RoleGrant(grants, verified.hub, bundle, entry.approve, entry.deny_tools)
    refusals = [*grant.refusals(policy.at("entries", id, "role"))]
    refusals += grant.wrong_approvals(items_at(policy, ("entries", id, "approve")))
    if refusals:
        return None, refusals
    granted = [*grant.required, *(name for name in grant.optional if name in entry.approve)]
    tools = grants.tools_of(granted, entry.deny_tools)
    skills = {skill.name: _skill(bundle, skill) for skill in spec.skills if grant.has_skills}
    role = Role(
        hub=verified.hub,
        id=metadata.id,
        name=metadata.name,
        version=metadata.version,
        display_name=metadata.display_name,
        description=metadata.description,
        tags=names(metadata.tags),
        trust=verified.trust,
        manifest_digest=bundle.manifest_digest,
        bundle_digest=bundle.digest,
        archive_sha256=verified.archive_sha256,
        prompt_mode=spec.prompt.mode,
        skills=skills,
        granted=names(granted),
        not_granted=names(grant.optional.keys() - granted),
        denied=names(grant.denied),
        approved_in_advance=names(filter(grant.needs_approval, granted)),
        receipt=receipt(bundle, granted),
    )
    return GrantedRole(
        role,
        Text.literal(role_prompt(bundle)),
        frozenset(tools | {SKILL_TOOL} if skills else tools),
        names(grant.required),
        _tightest(convert(spec.limits, Limits), entry.limits or Limits()),
    ), []


def _skill(bundle: Bundle, skill: SkillFolder) -> Skill:
    prefix = f"{skill.path}/"
    own = {p.removeprefix(prefix): data for p, data in bundle.files.items() if p.startswith(prefix)}
    return Skill(
        description=bundle.skill_descriptions[skill.name],
        files={path: Text.literal(data.decode()) for path, data in own.items() if is_text(path)},
        images={path: b64encode(data).decode() for path, data in own.items() if not is_text(path)},
    )


def _tightest(*limits: Limits) -> Limits:
    bounds = zip(*map(astuple, limits), strict=True)
    return Limits(*(min(filter(None, each), default=None) for each in bounds))
