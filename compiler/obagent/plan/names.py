"""Names of tools, agents and models are matched exactly, or by a prefix that ends in `*`."""

import re
import unicodedata
from collections.abc import Collection, Set

MAIN = "main"
CHILDREN = "children"
HOST_CHILDREN = "DSH's own children"
MODEL_MADE = "model-made agents"
# The children that no entry of a plan starts, each with its word in a policy.
GROUPS = {HOST_CHILDREN: "host-children", MODEL_MADE: "model-made"}
ANY_HOSTS_CHILDREN = "the host's own children"  # `HOST_CHILDREN`, where that is not only DSH.

LONGEST_ID = 47
REPLY_TOOL = "send_message"
AUTHORING_TOOLS = frozenset({"agent_create", "agent_list", "agent_update"})

AGENT_FILES = "agent_files"  # The built-in gate that also closes the policy's own files.
POWER_OF = {
    "read": "filesystem.read",
    "write": "filesystem.write",
    "run": "shell.execute",
    "fetch": "network.fetch",
}
# Every host holds these to the rules, or closes them: by their arguments, or in a sandbox.
FILE_TOOLS = (
    "edit",
    "git_read",
    "glob",
    "grep",
    "read",
    "read_image",
    "str_replace_editor",
    "write",
)
FETCH_TOOLS = ("web_fetch",)
LINE_TOOLS = ("bash", "pwsh", "job_*")  # All that `only.run` leaves of a shell.
CONFINED_TOOLS = (*LINE_TOOLS, "create_worktree", "run_code", "terminal_*", "workflow")


def covered(patterns: Collection[str], names: Set[str]) -> set[str]:
    """Return the names that a pattern covers. A name that is a prefix must be covered whole."""
    found = {pattern for pattern in patterns if pattern in names}
    if prefixes := tuple(pattern[:-1] for pattern in patterns if pattern.endswith("*")):
        found.update(name for name in names if name.startswith(prefixes))
    return found


def matches(name: str, patterns: Collection[str]) -> bool:
    return name in patterns or any(p[-1:] == "*" and name.startswith(p[:-1]) for p in patterns)


def delegation_tool(id: str, mode: str) -> str:
    return f"subagent_{id}" if mode == "one-shot" else f"subagent_{id}_session"


def label(agent: str, targets: Collection[str]) -> str:
    """Name an agent for the reader of a plan that is for these hosts."""
    return ANY_HOSTS_CHILDREN if agent == HOST_CHILDREN and {*targets} != {"dsh"} else agent


def id_of(name: str) -> str:
    """The id for a host's agent: `api-designer` is `api_designer`. It may be empty."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    id = re.sub("[^a-z0-9_]+", "_", letters.lower()).strip("_")
    return (id if not id or re.match("[a-z].", id) else f"agent_{id}")[:LONGEST_ID]
