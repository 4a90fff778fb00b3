"""A host as data: one table under policies/hosts/."""

from typing import Literal

from obagent.plan.record import Names, Record

Dialect = Literal["bash", "terminal", "pwsh"]


class Arguments(Record, frozen=True, kw_only=True):
    """The arguments of one tool that rules are about. `files.path` is a key of each item."""

    read: Names = ()
    search: Names = ()  # A file or folder to look through; by default the current folder.
    write: Names = ()
    reads_if: dict[str, str] = {}  # With one of these values, the call only reads those.
    run: Names = ()
    fetch: Names = ()
    start: Names = ()  # Where one of the host's own children starts, which it must be able to read.
    folder: str | None = None  # Where a command starts, if not in the current folder.
    dialect: Dialect = "bash"


class Host(Record, frozen=True, kw_only=True):
    name: str  # As under `host.targets`.
    title: str  # As in messages.
    home: str = ""  # Its usual folder.
    inventory: str = ""  # Its name under `host.inventory`.
    features: frozenset[str] = frozenset()  # What it can enforce.
    models: Names = ("*",)  # The routes that it may serve, but for `unserved`.
    unserved: Names = ()
    efforts: Names = ()  # The reasoning efforts that it takes; none listed is any.
    prompt_variables: frozenset[str] = frozenset()
    tools: frozenset[str] = frozenset()  # Those that a plan knows by the host's own name.
    aliases: dict[str, Names] = {}  # Each other tool, with the plan's tools that it stands for.
    bindings: dict[str, Names] = {}  # Each capability, with the tools that give it.
    also_have: dict[str, Names] = {}  # Powers of tools that asking for them does not give.
    full_extras: Names = ()  # `permission: full` gives these as well as all that is bound.
    starts_children: Names = ()
    # What no agent may write. No child reads those in the host's home or under `~/`. Those in the
    # project start with `./`, or with `**/` if the host looks for them in any folder.
    controls: Names = ()
    leads_out: Names = ()  # Spelt alike: what it runs unconfined. No confined agent writes it.
    confined: Names = ()  # Its tools whose programs start in the sandbox.
    arguments: dict[str, Arguments] = {}  # By the host's own name for the tool.
    # In an install: what each other host keeps from agents, spelt from `~/` or the project.
    others: dict[str, "Host"] = {}
