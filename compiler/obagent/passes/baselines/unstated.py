"""What a baseline fixes without spelling it out."""

from collections.abc import Iterator

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.wording import listed
from obagent.judge.order import FIXED
from obagent.passes.baselines.held import Held
from obagent.passes.prompts import is_template
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.plan.names import covered
from obagent.policy.builtin import built_in
from obagent.policy.layers import listed_hubs
from obagent.source.node import KeyPath


def built_in_gates(held: Held) -> Iterator[Diagnostic]:
    for name in built_in("defaults").data["gates"]:
        yield from held.compare(("gates", name))


def checked_tools(held: Held, plan: Plan) -> Iterator[Diagnostic]:
    """A check covers known tools only, so not to know one would get round it."""
    for name, check in held.base.checks.items():
        if unknown := sorted(
            covered([c for c in check.cannot if isinstance(c, str)], held.layer.inventory.tools)
            - plan.powers.keys()
        ):
            message = f"`{name}` is about {listed(unknown)}, which this policy does not know"
            advice = "add the names to `host.tools`"
            yield held.error(("host", "tools"), message, advice, rule=("checks", name))


def bindings(held: Held, host: Host) -> Iterator[Diagnostic]:
    if held.base.allowlists.capabilities is None:
        return
    for name in held.policy.capabilities.keys() - held.base.capabilities - host.bindings.keys():
        yield held.error(
            ("capabilities", name),
            f"`{name}` is bound here, but a baseline that lists capabilities fixes their tools",
            "remove it",
            rule=("allowlists", "capabilities"),
        )


def hubs(held: Held) -> Iterator[Diagnostic]:
    if not (only := listed_hubs(held.layer)):
        return
    uses: list[tuple[str, KeyPath]] = [
        (entry.role.partition("/")[0], ("entries", id, "role"))
        for id, entry in held.policy.entries.items()
        if entry.role and not entry.disabled
    ]
    uses += [(n, ("hubs", n)) for n in held.policy.hubs if not held.policy.is_built_in("hubs", n)]
    for name, path in uses:
        if name not in only and name in held.policy.hubs:
            message = f"the hub `{name}` is not among the baseline's"
            yield held.error(path, message, f"use {listed(only, 'or')}", rule=("hubs",))
    # Listing a hub vouches for one place and its publishers, even those left to a default.
    for name in held.policy.hubs.keys() & only:
        for key in ("catalogUrl", "archiveUrlTemplate", "path"):
            yield from held.compare(("hubs", name, key))
        for key in ("trustedPublishers", "allowCommunityRoles"):
            yield from held.compare(("hubs", name, key))


def fixed_prompts(held: Held) -> Iterator[Diagnostic]:
    for path in _fixed(held):
        yield from held.compare(path, FIXED)


def _fixed(held: Held) -> list[KeyPath]:
    entries = ((id, entry) for id, entry in held.base.entries.items() if entry.fixed)
    kept = ((id, entry) for id, entry in entries if not held.goes_without(("entries", id)))
    return [("entries", id, key) for id, entry in kept for key in entry.fixed]


def variables(held: Held) -> Iterator[Diagnostic]:
    segments: list[KeyPath] = [("segments", name, "text") for name in held.base.segments]
    prompts = (held.base.tree.find(*path) for path in (*segments, *_fixed(held)))
    templates = [prompt.nearest("text") for prompt in prompts if prompt and is_template(prompt)]
    if not templates:
        return
    from obagent.passes.template import variables_used
    from obagent.passes.template.values import as_typed

    for name in set[str]().union(*map(variables_used, templates)):
        bound, value = held.base.tree.find("vars", name), held.policy.tree.find("vars", name)
        fixed = bound or name in held.base.allowlists.prompt_variables
        was, now = (node and repr(as_typed(node)) for node in (bound, value))
        if fixed and was != now:
            message = f"`{name}` is used by a prompt that the baseline fixes, so it can't change"
            yield held.error(("vars", name), message, "keep it as the baseline has it")
