"""The grant of a verified role."""

from typing import Any

from msgspec import Struct

from obagent.diagnostics import Diagnostic
from obagent.passes.grants import Grants
from obagent.plan.model import Limits
from obagent.plan.record import Names, Text
from obagent.plan.role import Role
from obagent.policy.model import Policy


class GrantedRole(Struct, frozen=True):
    role: Role
    persona: Text
    tools: frozenset[str]  # Final: the entry's `denyTools` are already out.
    requires: Names
    limits: Limits  # The role's and the entry's, by minimum.


def grant_role(
    policy: Policy, id: str, verified: Any, grants: Grants
) -> tuple[GrantedRole | None, list[Diagnostic]]:
    path = ("entries", id, "role")
    return None, [policy.error("unsupported", path, "roles are not supported yet", "remove it")]
