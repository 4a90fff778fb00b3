"""The parts of a plan that hold for a whole session."""

from collections.abc import Iterable, Iterator, Mapping

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import did_you_mean
from obagent.judge.agents import binds
from obagent.passes.grants import Grants
from obagent.passes.toolbox import Toolbox, items_at, unknown_capabilities
from obagent.plan.model import Allowlists, Authoring, Check, Entry, Gate, Prompts, Session, Verb
from obagent.plan.names import GROUPS, MAIN, MODEL_MADE
from obagent.plan.record import Names, Text, names
from obagent.plan.role import Hub
from obagent.policy import model
from obagent.policy.builtin import built_in
from obagent.policy.model import Policy


def compile_session(
    policy: Policy, grants: Grants, entries: Mapping[str, Entry]
) -> tuple[Session, list[Diagnostic]]:
    session = policy.session
    # Disabling an entry is a way to tighten, so it must not break the presets that name it.
    presets = {
        name: names(id for id in ids if id in entries) for name, ids in session.presets.items()
    }
    compiled = Session(
        enabled=session.enabled,
        locked=session.locked,
        child_reply_to_parent=all(grants.of(group).may_reply for group in GROUPS),
        presets=presets,
        models=names(session.models),
    )
    return compiled, [*_check_presets(policy)]


def _check_presets(policy: Policy) -> Iterator[Diagnostic]:
    for name in policy.session.presets:
        path = ("session", "presets", name)
        if name in policy.entries:
            message = f"`{name}` is both a preset and an entry, so selecting it is ambiguous"
            at = policy.key_at(*path)
            yield Diagnostic(
                code="name-collision", message=message, at=at, help="rename the preset"
            )
        for item in items_at(policy, path):
            if item.data not in policy.entries and ("entries", item.data) not in policy.damaged:
                help = did_you_mean(item.data, policy.entries, "remove it, or define it")
                message = f"no entry is named `{item.data}`"
                yield Diagnostic(code="unknown-entry", message=message, at=item.at, help=help)


def compile_authoring(
    policy: Policy, grants: Grants, entries: Mapping[str, Entry]
) -> tuple[Authoring, list[Diagnostic]]:
    spec, path = policy.authoring, ("authoring", "capabilities")
    grants = grants.of(MODEL_MADE)
    allowlists = [grants.allowlist_at(path, spec.capabilities)]
    enabled = any(
        "agent_create" in entry.opens or "agent_update" in entry.opens for entry in entries.values()
    )
    capabilities: dict[str, Names] = {}
    for name in spec.capabilities if enabled else ():
        tools = [tool for tool in grants.tools_of([name]) if not grants.obstacle(tool, allowlists)]
        if tools:
            capabilities[name] = names(tools)
    compiled = Authoring(
        enabled=enabled,
        scope=spec.scope,
        max_entries=spec.max_entries,
        capabilities=capabilities,
        max_lengths=built_in("prompts").data["authoringMaxLengths"],
        guide=Text.literal(built_in("prompts").data["authoringGuide"] if enabled else ""),
    )
    if enabled and not policy.is_built_in(*path):
        return compiled, [*grants.refusals(path, allowlists=allowlists)]
    return compiled, [*unknown_capabilities(policy, path, grants.toolbox)]


def compile_allowlists(policy: Policy, grants: Grants) -> Allowlists:
    return Allowlists(
        capabilities=names(grants.allowlist.allowed),
        models=names(policy.allowlists.models),
        paths=names(policy.allowlists.paths),
        prompt_variables=names(policy.allowlists.prompt_variables),
    )


def compile_check(check: model.Check) -> Check:
    def spelled(claims: Iterable[str | dict[Verb, str]]) -> Names:
        return names(c if isinstance(c, str) else " ".join(min(c.items())) for c in claims if c)

    return Check(
        agent=check.agent or "",
        except_=names(check.except_),
        can=spelled(check.can),
        cannot=spelled(check.cannot),
    )


def own_prompts(gates: Mapping[str, Gate]) -> Prompts:
    words = built_in("prompts").data
    # Where a policy loosens that gate, the model may have subagents with nothing selected.
    gate = gates.get("agents")
    shut = gate and gate.action != "ask" and binds(gate.applies_to, MAIN) and not gate.except_
    return Prompts(
        idle=Text.literal(words["idle"] if shut else ""),
        roster=Text.literal(words["roster"]),
        parallel=Text.literal(words["parallel"]),
        follow_up=Text.literal(words["followUp"]),
        reply=Text(Text.literal(words["reply"]).lines, {"{{parent}}": "parent"}),
    )


def compile_hubs(policy: Policy, toolbox: Toolbox) -> tuple[dict[str, Hub], list[Diagnostic]]:
    hubs = {
        name: Hub(
            catalog_url=hub.catalog_url,
            archive_url_template=hub.archive_url_template,
            allowed_redirect_hosts=names(hub.allowed_redirect_hosts),
            trusted_publishers=names(hub.trusted_publishers),
            allow_community_roles=hub.allow_community_roles,
            allowed_capabilities=names(hub.allowed_capabilities),
            revoked=names(hub.revoked),
        )
        for name, hub in policy.hubs.items()
    }
    return hubs, [found for name in hubs for found in _check_hub(policy, name, toolbox)]


def _check_hub(policy: Policy, name: str, toolbox: Toolbox) -> Iterator[Diagnostic]:
    hub, path = policy.hubs[name], ("hubs", name)
    yield from unknown_capabilities(policy, (*path, "allowedCapabilities"), toolbox)
    if hub.path:
        of_a_folder = {"path", "trustedPublishers", "allowCommunityRoles", "allowedCapabilities"}
        for key in policy.tree.nearest(*path).fields.keys() - of_a_folder - {"revoked"}:
            message = f"`{key}` does nothing in a hub that has a `path`"
            yield policy.error("misplaced-key", (*path, key), message, "remove one of the two")
    elif not (hub.catalog_url and hub.archive_url_template):
        help = did_you_mean(name, policy.hubs.keys() - {name}, "say where its roles are")
        yield from policy.missing(path, "`path`, or `catalogUrl` and `archiveUrlTemplate`", help)
    elif "{name}" not in hub.archive_url_template or "{version}" not in hub.archive_url_template:
        message, help = "this URL can't name a role", "put `{name}` and `{version}` in it"
        yield policy.error("invalid-value", (*path, "archiveUrlTemplate"), message, help)
