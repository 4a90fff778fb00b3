"""Which of the capabilities that a role asks for a policy grants it, and why not the rest."""

from collections.abc import Iterator

from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, Position, Related
from obagent.diagnostics.wording import listed
from obagent.hubs.bundle import Bundle
from obagent.hubs.manifest import NETWORK
from obagent.passes.grants import Grants
from obagent.plan.record import Names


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
        self.ceiling = grants.ceiling(path, policy.hubs[hub].allowed_capabilities)
        if not policy.tree.find(*path):
            rule = Related("this hub has the default `allowedCapabilities`", policy.key_at(*path))
            self.ceiling = replace(self.ceiling, rule=rule)
        self.ruled_out = {
            id: self.written.nearest("isolation", key)
            for id, key in self.spec.isolation.rules_out.items()
        } | self.denied

    def powers(self, capability: str) -> frozenset[str]:
        tools = self.grants.tools_of([capability], self.deny_tools)
        return frozenset({capability}).union(*(self.grants.toolbox.powers[tool] for tool in tools))

    def needs_approval(self, capability: str) -> bool:
        """Say whether the role wants a person to agree first, to it or to a power of its tools."""
        guarded = {request.id for request in self.spec.capabilities.optional if request.approval}
        if self.spec.isolation.network == "approval-required":
            guarded |= NETWORK
        return capability in self.optional or not guarded.isdisjoint(self.powers(capability))

    def obstacle(self, capability: str, at: Position) -> Diagnostic | None:
        """Say why a capability can't be granted, even with approval."""
        if excluded := sorted(self.powers(capability) & self.ruled_out.keys()):
            how = "is" if capability in excluded else f"gives {listed(excluded)}, which is"
            rule = self.ruled_out[capability if capability in excluded else excluded[0]]
            return Diagnostic(
                code="capability-not-allowed",
                message=f"`{capability}` {how} ruled out by the role itself",
                at=at,
                related=(Related("the role rules it out here", rule.at),),
                help="remove it",
            )
        return self.grants.refusal(capability, at, self.deny_tools, [self.ceiling])

    def unenforceable(self, at: Position) -> Iterator[Diagnostic]:
        """Report what the role demands of a host that DSH can't give it."""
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
                    message=f"`{self.name}` needs {what}, which DSH can't give a child",
                    at=at,
                    related=(Related("the role asks for it here", node.at),),
                    help="use another role",
                )
