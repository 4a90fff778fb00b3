"""Plans as files: where they go, whether they are current, and how commands get one."""

import shlex
from pathlib import Path

from obagent.diagnostics import Position, Refusal, refusal
from obagent.pipeline.options import Options
from obagent.plan.codec import MAX_PLAN_BYTES, decode_plan
from obagent.plan.model import Plan
from obagent.source.reader import WORK_TREE, Reader, display_name, read_bytes


def plan_path(policy: Path) -> Path:
    return policy.with_suffix(".plan.json")


def plan_of(file: Path, reader: Reader = WORK_TREE) -> Plan:
    """Load a plan, or compile a policy without fetching or writing. Raise `Refusal` if wrong."""
    if file.suffix not in (".yml", ".yaml"):
        data = read_bytes(file, reader, most=MAX_PLAN_BYTES)
        if file.name.endswith("plan.json") or b'"obagent.plan/' in data:
            return _readable(decode_plan(data, display_name(file)), display_name(file))
    from obagent.pipeline.compiling import compile_policy  # A plan needs no compiler.

    result = compile_policy(file, Options(reader=reader))
    if result.plan is None:
        raise Refusal(*result.diagnostics)
    return result.plan


def _readable(plan: Plan, name: str) -> Plan:
    """A plan that was edited by hand may have a command pattern that is no list of words."""
    lists = [rule.run + rule.except_ for rule in plan.rules.values() if rule.run]
    children = (entry.child for entry in plan.entries.values() if entry.child)
    lists += [child.only.run for child in children if child.only and child.only.run]
    for pattern in (each for patterns in lists for each in patterns if {*each} & {*"'\"\\"}):
        try:
            shlex.split(pattern)
        except ValueError:
            message = f"the command pattern `{pattern}` has a quote that is not closed"
            help = "run `obagent compile` to rebuild the plan from its policy"
            raise refusal("invalid-plan", message, Position(name), help) from None
    return plan


def default_plan() -> Plan:
    """The plan of a policy that changes nothing."""
    from obagent.policy.builtin import FOLDER

    return plan_of(FOLDER / "empty.yml")
