"""Works out the child that a subagent or role entry starts."""

from collections.abc import Mapping, Set
from typing import TYPE_CHECKING

from obagent.diagnostics import Diagnostic, Related, refusal
from obagent.passes.grants import Grants
from obagent.passes.prompts import Prompts
from obagent.passes.rules import compile_only, runs_unlisted
from obagent.passes.toolbox import unknown_capabilities, unknown_tools
from obagent.plan.model import Child, Limits, Mode, Model
from obagent.plan.names import REPLY_TOOL, covered, matches
from obagent.plan.record import Names, names
from obagent.plan.role import Role
from obagent.policy.model import Policy
from obagent.source.node import KeyPath

if TYPE_CHECKING:
    from obagent.roles.resolution import VerifiedRole

MAX_TOOLS_LISTED = 3_000_000

Roles = Mapping[str, "VerifiedRole"]  # By the id of the entry.


class Children:
    def __init__(self, policy: Policy, grants: Grants, prompts: Prompts, roles: Roles) -> None:
        self.policy = policy
        self.grants = grants
        self.prompts = prompts
        self.roles = roles
        self.diagnostics: list[Diagnostic] = []
        self._tools_listed = 0
        self._sound_lists: set[Names] = set()  # Many entries deny the same tools.

    def check_names(self, id: str) -> None:
        """Find typos in an entry, whatever it would be granted."""
        toolbox, path = self.grants.toolbox, ("entries", id)
        if (denied := self.policy.entries[id].deny_tools) not in self._sound_lists:
            typos = [*unknown_tools(self.policy, (*path, "denyTools"), toolbox.powers.keys())]
            self.diagnostics += typos
            if not typos:
                self._sound_lists.add(denied)
        for key in ("capabilities", "approve"):
            self.diagnostics += unknown_capabilities(self.policy, (*path, key), toolbox)

    def compile(self, id: str, modes: dict[Mode, str | None]) -> tuple[Child | None, Role | None]:
        """Return no child for a built-in with no tools left, or for a role that was refused."""
        spec, grants = self.policy.entries[id], self.grants.of(id)
        if spec.deny_tools or spec.approve:
            self.check_names(id)
        (model, *fallbacks), role, limits = self._models(id), None, spec.limits
        tools: Set[str] | None
        if spec.persona is None:
            if id not in self.roles:
                return None, None
            from obagent.passes.roles import grant_role  # Only roles need the hub code.

            granted, diagnostics = grant_role(self.policy, id, self.roles[id], grants)
            self.diagnostics += diagnostics
            if granted is None:
                return None, None
            role, persona, limits = granted.role, granted.persona, granted.limits
            tools, required = granted.tools, granted.requires
        else:
            persona = self.prompts.text("entries", id, "persona")
            tools, required = self._tools(id, grants), spec.capabilities or ()
        if tools is None:
            return None, None
        only, diagnostics = compile_only(self.policy, id, tools, grants.toolbox)
        self.diagnostics += diagnostics
        if only and only.run is not None:
            tools = {tool for tool in tools if not runs_unlisted(tool, grants.toolbox)}
        self._tools_listed += len(tools)
        if self._tools_listed > MAX_TOOLS_LISTED:
            message = f"the entries' lists of tools pass {MAX_TOOLS_LISTED:,} names here"
            help = "give `full` to fewer entries, or split the policy"
            raise refusal("limit-exceeded", message, self.policy.key_at("entries", id), help)
        silent = matches(REPLY_TOOL, spec.deny_tools) or (role and "room.message" in role.denied)
        bindings = self.grants.toolbox.bindings
        child = Child(
            persona=persona,
            modes=modes,
            context=spec.context,
            model=model,
            fallbacks=(*fallbacks,) if model else (),
            tools=names(tools),
            requires=names(
                name for name in required if not tools.isdisjoint(bindings.get(name, ()))
            ),
            replies="continuable" in modes and grants.may_reply and not silent,
            limits=None if limits == Limits() else limits,
            only=only,
        )
        return child, role

    def _tools(self, id: str, grants: Grants) -> Set[str] | None:
        spec = self.policy.entries[id]
        tools = grants.surviving & grants.request(spec).tools
        if spec.deny_tools:
            tools -= covered(spec.deny_tools, tools)
        if spec.capabilities is not None:
            if not grants.grantable.issuperset(spec.capabilities):
                self.diagnostics += grants.refusals(
                    ("entries", id, "capabilities"), spec.deny_tools
                )
            return tools
        if tools:
            return tools
        if self.policy.is_built_in("entries", id, "permission"):
            return None
        if spec.permission == "readonly" and ("entries", id) not in self.policy.damaged:
            self.diagnostics.append(self._nothing_to_read(id, grants))
        return tools

    def _nothing_to_read(self, id: str, grants: Grants) -> Diagnostic:
        listed: Names = self.policy.allowlists.read_only_tools
        known = (tool for tool in listed if tool in self.grants.toolbox.powers)
        rules = [obstacle.rule for tool in known if (obstacle := grants.obstacle(tool))]
        at = self.policy.at("allowlists", "readOnlyTools")
        return self.policy.error(
            "no-tools",
            ("entries", id, "permission"),
            f"`{id}` is `readonly`, but no read-only tool is left for it",
            "allow one, or write `capabilities: []` for a child with no tools",
            *dict.fromkeys(rules or [Related("the read-only tools are listed here", at)]),
        )

    def _models(self, id: str) -> list[Model | None]:
        """Return the entry's models in order of preference. None is the parent's."""
        written, path = self.policy.entries[id].model, ("entries", id, "model")
        if not isinstance(written, tuple):
            return [self._model(written, path)]
        return [self._model(each, (*path, index)) for index, each in enumerate(written)]

    def _model(self, written: str | Model | None, path: KeyPath) -> Model | None:
        if written is None or written == "inherit":
            return None
        model = Model(*written.split("/", 1)) if isinstance(written, str) else written
        if not matches(model.route, self.policy.allowlists.models):
            self.diagnostics.append(
                self.policy.error(
                    "model-not-allowed",
                    path,
                    f"`{model.route}` is not an allowed model",
                    "use an allowed one, or add it to `allowlists.models`",
                    Related("the allowlist is set here", self.policy.at("allowlists", "models")),
                )
            )
        return model
