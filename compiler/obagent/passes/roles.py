"""Turns a verified role and its entry into the plan's child and role."""

from base64 import b64encode
from collections.abc import Iterator

from msgspec import Struct, convert
from msgspec.structs import astuple, replace

from obagent.diagnostics import Diagnostic, Related
from obagent.diagnostics.wording import listed
from obagent.hubs.bundle import Bundle
from obagent.hubs.compose import receipt, role_prompt
from obagent.hubs.files import is_text
from obagent.hubs.manifest import SkillFolder
from obagent.hubs.trust import Trust
from obagent.passes.grants import Grants
from obagent.passes.role_grant import RoleGrant
from obagent.passes.toolbox import items_at
from obagent.plan.model import Limits
from obagent.plan.names import matches
from obagent.plan.record import Names, Text, names
from obagent.plan.role import Role, Skill
from obagent.policy.model import Policy

_SKILL_TOOL = "skill"


class VerifiedRole(Struct, frozen=True):
    hub: str
    bundle: Bundle
    trust: Trust
    archive_sha256: str | None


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
    if refusals := [*_refusals(policy, id, grant)]:
        return None, refusals
    granted = [*grant.required, *(name for name in grant.optional if name in entry.approve)]
    tools = grants.tools_of(granted, entry.deny_tools)
    closed = grants.obstacle(_SKILL_TOOL) or matches(_SKILL_TOOL, entry.deny_tools)
    skills = {} if closed else {skill.name: _skill(bundle, skill) for skill in spec.skills}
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
        frozenset(tools | {_SKILL_TOOL} if skills else tools),
        names(grant.required),
        _tightest(convert(spec.limits, Limits), entry.limits or Limits()),
    ), []


def _refusals(policy: Policy, id: str, grant: RoleGrant) -> Iterator[Diagnostic]:
    at = policy.at("entries", id, "role")
    yield from grant.unenforceable(at)
    for name, request in grant.required.items():
        reason = Related(f"the role's reason: {request.data['reason']}", request.fields["id"].at)
        if found := grant.obstacle(name, at):
            yield replace(
                found,
                message=f"`{grant.name}` requires `{name}`, but {found.message}",
                related=(reason, *found.related),
                help=found.help.replace("remove it", "use another role"),
            )
        elif grant.needs_approval(name) and name not in grant.approve:
            rule = grant.written.nearest("isolation", "network")
            asks = [Related("the role asks for approval here", rule.at)]
            yield Diagnostic(
                code="approval-required",
                message=f"`{grant.name}` requires `{name}`, and wants a person to approve its use",
                at=at,
                related=(reason, *(asks if rule.data == "approval-required" else ())),
                help=f"a child can't ask: to agree in advance, list `{name}` under `approve`",
            )
    yield from _wrong_approvals(policy, id, grant)
    needed = [skill.name for skill in grant.spec.skills if skill.required]
    obstacle = grant.grants.obstacle(_SKILL_TOOL)
    if needed and obstacle and not matches(_SKILL_TOOL, grant.deny_tools):
        yield Diagnostic(
            code="tool-denied",
            message=f"`{grant.name}` requires the skill {listed(needed)}, "
            f"but `{_SKILL_TOOL}` {obstacle.why}",
            at=at,
            related=(obstacle.rule,),
            help=f"put `{_SKILL_TOOL}` under `denyTools` to do without, or {obstacle.remedy}",
        )


def _wrong_approvals(policy: Policy, id: str, grant: RoleGrant) -> Iterator[Diagnostic]:
    for item in items_at(policy, ("entries", id, "approve")):
        name = item.data
        if name in grant.optional or name in grant.denied:
            yield from filter(None, [grant.obstacle(name, item.at)])
        elif name not in grant.required and name in grant.grants.toolbox.bindings:
            others = f"; its optional ones are {listed(grant.optional)}" if grant.optional else ""
            message = f"`{grant.name}` does not ask for `{name}`, so it can't be approved"
            help = f"remove it{others}"
            yield Diagnostic(code="capability-not-allowed", message=message, at=item.at, help=help)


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
