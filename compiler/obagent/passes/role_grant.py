"""Which of the capabilities that a role asks for a policy grants it, and why not the rest."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.wording import listed
from obagent.passes.grants import Grants
from obagent.plan.names import matches
from obagent.plan.record import Names
from obagent.roles.bundles.bundle import Bundle
from obagent.roles.bundles.manifest import NETWORK
from obagent.source.node import Node

SKILL_TOOL = "skill"


class RoleGrant:
    """Judges a role for an entry that has these `approve` and `deny_tools`."""

    def __init__(
        self, grants: Grants, hub: str, bundle: Bundle, approve: Names = (), deny_tools: Names = ()
    ) -> None:
        self.grants, self.approve, self.deny_tools = grants, approve, deny_tools
        self.name, self.spec = bundle.metadata.name, bundle.manifest.spec
        self.written = bundle.written.fields["spec"]
        self.required, self.optional, self.denied = (
            {item.data["id"]: item for item in self.written.nearest("capabilities", kind).items}
            for kind in ("required", "optional", "denied")
        )
        policy, path = grants.policy, ("hubs", hub, "allowedCapabilities")
        self.allowlist = grants.allowlist_at(path, policy.hubs[hub].allowed_capabilities)
        if not policy.tree.find(*path):
            rule = Related("this hub has the default `allowedCapabilities`", policy.key_at(*path))
            self.allowlist = replace(self.allowlist, rule=rule)
        self.ruled_out = {
            id: self.written.nearest("isolation", key)
            for id, key in self.spec.isolation.rules_out.items()
        } | self.denied

    @property
    def has_skills(self) -> bool:
        return not (self.grants.obstacle(SKILL_TOOL) or matches(SKILL_TOOL, self.deny_tools))

    def powers(self, capability: str) -> frozenset[str]:
        tools = self.grants.tools_of([capability], self.deny_tools)
        return frozenset({capability}).union(*(self.grants.toolbox.powers[tool] for tool in tools))

    def needs_approval(self, capability: str) -> bool:
        return capability in self.optional or self._guard(capability) is not None

    def obstacle(
        self, capability: str, at: Position, without: str = "remove it"
    ) -> Diagnostic | None:
        """Say why a capability can't be granted, even with approval, and how to do `without`."""
        if excluded := sorted(self.powers(capability) & self.ruled_out.keys()):
            how = "is" if capability in excluded else f"gives {listed(excluded)}, which is"
            rule = self.ruled_out[capability if capability in excluded else excluded[0]]
            return Diagnostic(
                code="capability-not-allowed",
                message=f"`{capability}` {how} ruled out by the role itself",
                at=at,
                related=(Related("the role rules it out here", rule.at),),
                help=without,
            )
        return self.grants.refusal(capability, at, self.deny_tools, [self.allowlist], without)

    def refusals(self, at: Position) -> Iterator[Diagnostic]:
        """Report each thing that the role can't do without, and does not get."""
        yield from self._unenforceable(at)
        for name, request in self.required.items():
            if found := self.obstacle(name, at, without="use another role"):
                yield replace(
                    found,
                    message=f"`{self.name}` requires `{name}`, but {found.message}",
                    related=(_reason(request), *found.related),
                )
            elif self.needs_approval(name) and name not in self.approve:
                asks = Related("the role asks for approval here", self._guard(name))
                yield Diagnostic(
                    code="approval-required",
                    message=f"`{self.name}` requires `{name}`, but only with a person's approval",
                    at=at,
                    related=(_reason(request), asks),
                    help=f"a child can't ask: to agree in advance, list `{name}` under `approve`",
                )
        needed = [skill.name for skill in self.spec.skills if skill.required]
        obstacle = self.grants.obstacle(SKILL_TOOL)
        if needed and obstacle and not matches(SKILL_TOOL, self.deny_tools):
            yield Diagnostic(
                code="tool-denied",
                message=f"`{self.name}` requires the skill {listed(needed)}, "
                f"but `{SKILL_TOOL}` {obstacle.why}",
                at=at,
                related=(obstacle.rule,),
                help=f"put `{SKILL_TOOL}` under `denyTools` to do without, or {obstacle.remedy}",
            )

    def wrong_approvals(self, items: Iterable[Node]) -> Iterator[Diagnostic]:
        for item in items:
            if item.data in self.optional or item.data in self.denied:
                yield from filter(None, [self.obstacle(item.data, item.at)])
            elif item.data not in self.required and item.data in self.grants.toolbox.bindings:
                choice = f"; its optional ones are {listed(self.optional)}" if self.optional else ""
                yield Diagnostic(
                    code="capability-not-allowed",
                    message=f"`{self.name}` does not ask for `{item.data}`",
                    at=item.at,
                    help=f"remove it{choice}",
                )

    def _guard(self, capability: str) -> Position | None:
        """Find where the role wants approval of a power that this capability's tools have."""
        for power in sorted(self.powers(capability)):
            if power in NETWORK and self.spec.isolation.network == "approval-required":
                return self.written.nearest("isolation", "network").at
            if power in self.optional and (ask := self.optional[power].find("approval")):
                return ask.at
        return None

    def _unenforceable(self, at: Position) -> Iterator[Diagnostic]:
        """Report what the role demands of a host that obagent can't give it."""
        isolation = self.written.fields["isolation"].fields
        demands = [
            (isolation["scope"], "a process of its own", self.spec.isolation.scope == "process"),
            (
                isolation["network"],
                "a network limited to some hosts",
                bool(self.spec.isolation.allowed_hosts),
            ),
            *(
                (node, f"the secret `{node.data['name']}`", node.data["required"])
                for node in self.written.fields["secrets"].items
            ),
        ]
        for node, what, demanded in demands:
            if demanded:
                yield Diagnostic(
                    code="unenforceable-role",
                    message=f"`{self.name}` needs {what}, which obagent can't give a child",
                    at=at,
                    related=(Related("the role asks for it here", node.at),),
                    help="use another role",
                )


def _reason(request: Node) -> Related:
    return Related(f"the role's reason: {request.data['reason']}", request.fields["id"].at)
