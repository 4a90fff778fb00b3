"""Turns each prompt of a policy into the plan's text."""

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

from obagent.diagnostics import Diagnostic, Refusal
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.passes.substitution import substituted
from obagent.passes.toolbox import items_at
from obagent.plan.record import Text
from obagent.policy.inventory import Inventory
from obagent.policy.model import Policy
from obagent.source.node import Node

if TYPE_CHECKING:
    from obagent.passes.template import Renderer

MAX_PLAN_TEXT = 128_000_000  # Characters in all prompts, with each line counted as 32 more.
_EMPTY = Text(("",))


class Prompts:
    """Renders the prompts of one policy, and collects what is wrong with them."""

    def __init__(self, policy: Policy, inventory: Inventory) -> None:
        self.policy = policy
        self.diagnostics = [*_check_variables(policy, inventory)]
        self._renderer: Renderer | None = None
        self._size = 0

    def text(self, *path: str) -> Text:
        """Render the prompt at `path`. One that is absent or wrong is empty."""
        prompt = self.policy.tree.find(*path)
        node = prompt and (prompt.find("text") if prompt.text is None else prompt)
        if prompt is None or node is None:
            return _EMPTY
        text, variables = node.data, dict[str, str]()
        if is_template(prompt):
            parts = self._render(node)
            if parts is None:
                return _EMPTY
            text, variables = _with_markers(parts)
        if not text or text.isspace():
            message, help = f"`{path[-1]}` is blank", "write its text"
            self.diagnostics.append(self.policy.error("invalid-value", path, message, help))
        lines = text.split("\n")
        self._size += len(text) + 32 * len(lines)
        if self._size > MAX_PLAN_TEXT:
            message = f"the prompts of this policy pass {MAX_PLAN_TEXT:,} characters here"
            raise Refusal(self.policy.error("limit-exceeded", path, message, "split the policy"))
        return Text(tuple(lines), variables)

    def _render(self, node: Node) -> list[str] | None:
        variables, live = self.policy.tree.find("vars"), self.policy.allowlists.prompt_variables
        if (parts := substituted(node.data, variables, live)) is not None:
            return parts
        if self._renderer is None:
            from obagent.passes.template import Renderer  # Jinja is slow to import.

            self._renderer = Renderer(variables, live)
        parts, diagnostics = self._renderer.render(node)
        self.diagnostics += diagnostics
        return parts


def is_template(prompt: Node) -> bool:
    text = prompt.text if prompt.text is not None else prompt.data.get("text", "")
    literal = prompt.text is None and prompt.data.get("literal")
    return "{" in text and ("{{" in text or "{%" in text) and not literal


def _with_markers(parts: list[str]) -> tuple[str, dict[str, str]]:
    """Join text and live variables, which alternate, with markers that the text itself lacks."""
    literal = "".join(parts[::2])
    markers = {}
    for name in {*parts[1::2]}:
        spellings = ("{{" + name + (f":{number}" if number else "") + "}}" for number in count())
        markers[name] = next(marker for marker in spellings if marker not in literal)
    text = "".join(markers[part] if index % 2 else part for index, part in enumerate(parts))
    return text, {marker: name for name, marker in markers.items()}


def _check_variables(policy: Policy, inventory: Inventory) -> Iterator[Diagnostic]:
    for item in items_at(policy, ("allowlists", "promptVariables")):
        if item.data not in inventory.prompt_variables:
            offered = (
                f"it has {listed(sorted(inventory.prompt_variables))}; set others under `vars`"
            )
            yield Diagnostic(
                code="unknown-variable",
                message=f"the host has no variable `{item.data}`",
                at=item.at,
                help=did_you_mean(item.data, inventory.prompt_variables, offered),
            )
    variables = policy.tree.find("vars")
    for name, node in variables.fields.items() if variables else ():
        yield from _nulls(name, node)
        if name in policy.allowlists.prompt_variables:
            yield Diagnostic(
                code="name-collision",
                message=f"`{name}` is also a variable that the host fills in",
                at=node.key_at,
                help="rename it, or take it out of `allowlists.promptVariables`",
            )


def _nulls(name: str, node: Node) -> Iterator[Diagnostic]:
    if node.data is None:
        message, help = f"`{name}` has an empty value", 'give it one; `""` is empty text'
        yield Diagnostic(code="invalid-value", message=message, at=node.key_at, help=help)
    for child in (*node.items, *node.fields.values()):
        yield from _nulls(name, child)
