"""What the plan says of one agent, and each way in which the host gave it something else."""

from collections.abc import Iterator, Set

from msgspec import Struct

from obagent.diagnostics.wording import listed
from obagent.hosts.trial import Sight
from obagent.plan.host import Host
from obagent.plan.model import Model
from obagent.plan.names import REPLY_TOOL

OURS = "obagent"  # How our refusals and the names of our prompt sections begin.


class Expectation(Struct, frozen=True):
    tools: Set[str]
    prompt: str
    asks: Set[str] = frozenset()  # Those of `tools` that need a person's yes.
    model: Model | None = None
    max_tokens: int | None = None
    unknown_powers: str = ""  # Why some of `tools` may undo what the plan says.


class Finding(Struct, frozen=True, rename="camel"):
    agent: str
    differences: list[str] = []
    skipped: str = ""  # Why this agent can't run here.
    offered: int = 0
    refused: int = 0
    prompt_lines: int = 0
    route: str = ""  # Empty if the agent never reached the model.


def own_children(host: Host) -> str:
    return f"{host.title}'s own children"


def compare(host: Host, agent: str, expected: Expectation, sight: Sight) -> Finding:
    closed = [attempt for attempt in sight.attempts if attempt.tool not in expected.tools]
    found = [
        *_tools(host, expected, sight),
        *_prompt(expected.prompt, sight),
        *_model(expected, sight),
    ]
    return Finding(
        agent,
        [*found, *filter(None, [expected.unknown_powers])],
        offered=len(_offered(expected, sight)),
        refused=sum(attempt.refusal is not None for attempt in closed),
        prompt_lines=len(expected.prompt.splitlines()),
        route=sight.route,
    )


def _offered(expected: Expectation, sight: Sight) -> set[str]:
    """An agent that has `run_code` reads of its other tools in the prompt, and calls them there."""
    nested = expected.tools if "run_code" in sight.offered else ()
    return {*sight.offered, *(tool for tool in nested if tool in sight.text)}


def _tools(host: Host, expected: Expectation, sight: Sight) -> Iterator[str]:
    offered = _offered(expected, sight)
    ran = {attempt.tool for attempt in sight.attempts if attempt.refusal is None}
    asked = {attempt.tool for attempt in sight.attempts if attempt.asked}
    for tools, difference in (
        (ran - expected.tools, "closed in the plan, but a call would have run"),
        (offered - expected.tools, "closed in the plan, but offered"),
        ((ran & expected.asks) - asked, "would have run without asking"),
        (expected.tools - offered, "open in the plan, but not offered"),
    ):
        if tools:
            yield f"{difference}: {listed(sorted(tools))}"
    # Other plugins are free to refuse an open tool, and the main agent has nobody to write to.
    must_pass = (offered & expected.tools) - ({REPLY_TOOL} if sight.parent is None else set())
    must_pass -= expected.asks  # Where nobody can be asked, such a tool is refused.
    # A rule may close the file or site that such a call named. Rules have their own controls.
    must_pass -= {tool for tool, spec in host.arguments.items() if not spec.run}
    tried = (attempt for attempt in sight.attempts if attempt.tool in must_pass)
    if refused := {a.tool: a.refusal for a in tried if (a.refusal or "").startswith(OURS)}:
        yield f"open in the plan, but refused: {listed(sorted(refused))} ({refused[min(refused)]})"


def _prompt(expected: str, sight: Sight) -> Iterator[str]:
    lines = expected.split("\n")
    if expected not in sight.text:
        lost = next((line for line in lines if line not in sight.text), None)
        yield f"the prompt lacks {_quoted(lost)}" if lost else "the prompt is in another order"
    ours = (text for name, text in sight.parts if name.startswith(OURS))
    planned = {"", *lines}
    if extra := next((x for text in ours for x in text.split("\n") if x not in planned), None):
        yield f"the prompt also has {_quoted(extra)}"


def _model(expected: Expectation, sight: Sight) -> Iterator[str]:
    model = expected.model
    if model and sight.providers is not None and model.provider not in sight.providers:
        yield f"this profile has no provider `{model.provider}` to run it"
    for what, planned, found in (
        ("the model", model and model.route, sight.route),
        ("the reasoning effort", model and model.reasoning_effort, sight.reasoning_effort),
        ("`maxTokens`", expected.max_tokens, sight.max_tokens),
    ):
        if planned and planned != found:
            yield f"{what} is {found or 'not set'}, not {planned}"


def _quoted(line: str) -> str:
    return f'"{line[:60]}{"..." * (len(line) > 60)}"'
