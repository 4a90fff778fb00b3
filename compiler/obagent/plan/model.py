"""The typed plan. schemas/plan.schema.json is generated from it."""

from collections.abc import Collection, Iterable, Set
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import field

from obagent.plan.names import covered
from obagent.plan.record import Names, Record, Text, doc
from obagent.plan.role import Hub, Role

if TYPE_CHECKING:
    from obagent.judge.view import SessionView

FORMAT = "obagent.plan/2"
FORMATS = ("obagent.plan/1", FORMAT)  # The first is the second without rules or targets.

Action = Literal["select", "ask", "deny"]
Audience = Literal["all", "main", "children"]
Agents = Annotated[
    Audience | Names,
    doc("A list has ids, prefixes, `main`, `children`, `host-children` and `model-made`."),
]
Verb = Literal["read", "write", "run", "fetch"]
VERBS: tuple[Verb, ...] = ("read", "write", "run", "fetch")
Mode = Literal["one-shot", "continuable"]


class Gate(Record, frozen=True, kw_only=True):
    """A deny list. Every gate that matches a tool holds."""

    action: Annotated[
        Action, doc("Closed until an active entry opens it, asked for on each call, or closed.")
    ]
    applies_to: Agents
    tools: Annotated[Names, doc("Exact names, and prefixes that end in `*`.")]
    capabilities: Annotated[Names, doc("Those whose known tools are among `tools`.")] = ()
    except_: Annotated[Names, doc("What this gate lets through.")] = field(
        default=(), name="except"
    )
    message: Annotated[str, doc("Shown when the gate asks or refuses.")] = ""

    def closes(self, tools: Set[str]) -> set[str]:
        """Return those of `tools` that this gate is about."""
        named = covered(self.tools, tools)
        return named - covered(self.except_, named)


class Rule(Record, frozen=True, kw_only=True):
    """A gate on files, on commands or on sites. Every rule that matches holds."""

    action: Annotated[Literal["ask", "deny"], doc("For a child, `ask` is `deny`.")]
    applies_to: Agents
    read: Annotated[Names, doc("Paths that can be neither read nor written.")] = ()
    write: Names = ()
    run: Names = ()
    fetch: Names = ()
    except_: Annotated[Names, doc("What this rule lets through.")] = field(
        default=(), name="except"
    )
    sandbox: Annotated[bool, doc("Whether it also holds for what a shell starts.")] = True
    message: Annotated[str, doc("Shown when the rule asks or refuses.")] = ""


class Only(Record, frozen=True, kw_only=True):
    """All that one child may read, write, run and fetch. An absent list is no bound."""

    read: Names | None = None
    write: Names | None = None
    run: Names | None = None
    fetch: Names | None = None


class Segment(Record, frozen=True, kw_only=True):
    """Text for the system prompt. Segments are added in the order of their names."""

    applies_to: Audience
    text: Text


class Model(Record, frozen=True):
    """The model that a child runs on."""

    provider: str
    model: str
    reasoning_effort: str | None = None

    @property
    def route(self) -> str:
        return f"{self.provider}/{self.model}"


class Limits(Record, frozen=True):
    """Bounds on a child. An absent one is no bound."""

    max_turns: Annotated[int | None, doc("Model requests per message received.")] = None
    timeout_seconds: Annotated[int | None, doc("Working time per message received.")] = None
    max_tokens: Annotated[int | None, doc("Output tokens per model request.")] = None
    max_output_bytes: Annotated[int | None, doc("Size of each text sent to the parent.")] = None


class Child(Record, frozen=True, kw_only=True):
    """The agent that an entry starts."""

    persona: Text
    modes: Annotated[
        dict[Mode, str | None],
        doc("Each mode, with the tool that starts it; null where only a person can."),
    ]
    context: Literal["fresh", "fork"]
    model: Annotated[Model | None, doc("Absent: the parent's.")] = None
    fallbacks: Annotated[
        tuple[Model | None, ...],
        doc("In order, for a host that does not serve `model`. Null is the parent's."),
    ] = ()
    tools: Annotated[Names, doc("All that the child may call.")]
    requires: Annotated[
        Names, doc("Capabilities of which the host must have a tool that is listed in `tools`.")
    ] = ()
    replies: Annotated[bool, doc("When continuable, it may `send_message` to its parent.")] = False
    limits: Limits | None = None
    only: Only | None = None


class Entry(Record, frozen=True, kw_only=True):
    """Something that a person can select for a session."""

    kind: Literal["subagent", "native", "role"]
    name: str
    description: str = ""
    selected: Annotated[bool, doc("Ticked in a new session.")]
    when: Annotated[Text | None, doc("Tells the main agent when to use it.")] = None
    opens: Annotated[Names, doc("The tools that the main agent gets while it is active.")]
    also_selects: Annotated[Names, doc("Entries that are active whenever this one is.")] = ()
    child: Child | None = None
    role: Role | None = None
    digest: Annotated[str, doc("SHA-256 of the rest of this entry.")] = ""


class HostChildren(Record, frozen=True, kw_only=True):
    """Children that the host starts by itself, outside any entry."""

    started_by: Annotated[Names, doc("The host tools that start them.")]
    tools: Annotated[Names, doc("All that they may call, besides `structured_output`.")]


class Session(Record, frozen=True, kw_only=True):
    """How a new session starts."""

    enabled: Annotated[bool, doc("The master switch.")]
    locked: Annotated[bool, doc("Nobody changes the switch or the selection.")]
    child_reply_to_parent: Annotated[
        bool, doc("Whether the host's own and model-made children may reply, gates considered.")
    ]
    presets: dict[str, Names]
    models: Annotated[Names, doc("What the main agent may run on.")] = ("*",)


class Allowlists(Record, frozen=True, kw_only=True):
    """What binds every child."""

    capabilities: Names
    models: Annotated[Names, doc("`provider/model`, or a prefix that ends in `*`.")]
    paths: Annotated[Names, doc("Folders outside the workspace that file tools may read.")]
    prompt_variables: Names


class Authoring(Record, frozen=True, kw_only=True):
    """The ceiling on entries that a model makes."""

    enabled: bool
    scope: Literal["own", "all"]
    max_entries: int
    capabilities: Annotated[
        dict[str, Names], doc("Each capability that a model may ask for, with its final tools.")
    ]
    max_lengths: Annotated[dict[str, int], doc("The most characters in each field of text.")]
    guide: Annotated[Text, doc("For the main agent, while it has `agent_create`.")]


class Prompts(Record, frozen=True, kw_only=True):
    """The words around the list of active entries."""

    idle: Annotated[Text, doc("For the main agent, while no entry is active.")]
    roster: Annotated[Text, doc("Opens the list of active entries.")]
    parallel: Annotated[Text, doc("Follows the list, if it has an agent.")]
    follow_up: Annotated[Text, doc("Follows the list, if it has a continuable agent.")]
    reply: Annotated[Text, doc("For a child that may reply. `parent` is its parent's id.")]


class Check(Record, frozen=True, kw_only=True):
    """Claims that the compiler proved: a tool, a capability, or a verb, a space and a pattern."""

    agent: str
    except_: Names = field(default=(), name="except")
    can: Names = ()
    cannot: Names = ()


class Baseline(Record, frozen=True):
    """A policy that this one stays within."""

    commit: Annotated[str | None, doc("For one from another repository.")] = None


class Plan(Record, frozen=True, kw_only=True):
    """A compiled obagent policy: all that a host needs to enforce it."""

    format: str
    defaults_revision: int
    targets: Annotated[Names, doc("The hosts that it is for.")] = ("dsh",)
    session: Session
    segments: dict[str, Segment]
    prompts: Prompts
    deny: dict[str, Gate]
    rules: dict[str, Rule] = {}
    sources: Annotated[
        Names, doc("What the policy names, from its folder. The rule `agent_files` closes it too.")
    ] = ()
    bindings: Annotated[dict[str, Names], doc("Each capability, with the tools that give it.")]
    powers: Annotated[dict[str, Names], doc("Each known host tool, with all that it can do.")]
    allowlists: Allowlists
    entries: dict[str, Entry]
    host_children: HostChildren
    authoring: Authoring
    hubs: dict[str, Hub]
    checks: dict[str, Check]
    baselines: dict[str, Baseline]
    baseline_bounds: Annotated[
        dict[str, dict[str, Names | dict[str, str] | str | int | bool]],
        doc("What each baseline from another repository holds a policy to, by the policy's keys."),
    ] = {}

    def delegation_tools(self) -> frozenset[str]:
        """Return the tools that start the entries' children."""
        entries = self.entries.values()
        return frozenset(tool for entry in entries if entry.child for tool in entry.opens)

    def view(
        self,
        select: Iterable[str] | None = None,
        *,
        enabled: bool | None = None,
        host_tools: Collection[str] | None = None,
    ) -> "SessionView":
        """Return what a session gets. With no arguments, a new session.

        `select` holds ids or presets, and turns the switch on unless `enabled` says otherwise.
        `host_tools` are the tools that the host really has; by default, all known ones.
        """
        from obagent.judge.view import SessionView

        return SessionView(self, select, enabled, host_tools)
