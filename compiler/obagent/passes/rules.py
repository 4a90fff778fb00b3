"""Turns gates on files, commands and sites, and each entry's `only`, into the plan's rules."""

from collections.abc import Set

from msgspec.structs import astuple

from obagent.diagnostics import Diagnostic
from obagent.passes.gates import audience
from obagent.passes.toolbox import Toolbox
from obagent.plan.model import Only, Rule
from obagent.plan.names import LINE_TOOLS, POWER_OF, matches
from obagent.plan.record import names
from obagent.policy.model import Gate, Policy


def compile_rules(policy: Policy) -> tuple[dict[str, Rule], list[Diagnostic]]:
    gates = {name: gate for name, gate in sorted(policy.gates.items()) if gate.verbs}
    rules = {name: _rule(gate) for name, gate in gates.items() if not gate.disabled}
    if not (written := [name for name in gates if not policy.is_built_in("gates", name)]):
        return rules, []
    from obagent.passes.patterns import check_gates  # The matchers are slow to import.

    return rules, [*check_gates(policy, written)]


def _rule(gate: Gate) -> Rule:
    return Rule(
        action="ask" if gate.action == "ask" else "deny",
        applies_to=audience(gate),
        read=names(gate.read),
        write=names(gate.write),
        run=names(gate.run),
        fetch=names(gate.fetch),
        except_=names(gate.except_),
        sandbox=gate.sandbox,
        message=gate.message,
    )


def compile_only(
    policy: Policy, id: str, tools: Set[str], toolbox: Toolbox
) -> tuple[Only | None, list[Diagnostic]]:
    """`tools` are those of the entry's child."""
    only = policy.entries[id].only
    if only is None or only == Only():
        return None, []
    from obagent.passes.patterns import check_only

    read, write, run, fetch = (None if each is None else names(each) for each in astuple(only))
    powers = frozenset().union(*(toolbox.powers[tool] for tool in tools))
    return Only(read=read, write=write, run=run, fetch=fetch), [*check_only(policy, id, powers)]


def runs_unlisted(tool: str, toolbox: Toolbox) -> bool:
    """Say whether the tool runs code that is no command line, which `only.run` could not judge."""
    return POWER_OF["run"] in toolbox.powers[tool] and not matches(tool, LINE_TOOLS)
