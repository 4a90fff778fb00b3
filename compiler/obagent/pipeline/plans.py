"""Plans as files: where they go, whether they are current, and how commands get one."""

from pathlib import Path

from obagent.diagnostics import Refusal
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
            return decode_plan(data, display_name(file))
    from obagent.pipeline.compiling import compile_policy  # A plan needs no compiler.

    result = compile_policy(file, Options(reader=reader))
    if result.plan is None:
        raise Refusal(*result.diagnostics)
    return result.plan


def default_plan() -> Plan:
    """The plan of a policy that changes nothing."""
    from obagent.policy.builtin import FOLDER

    return plan_of(FOLDER / "empty.yml")
