"""Writes a compiled plan, or tells whether the one on disk is current."""

from contextlib import ExitStack
from pathlib import Path

from obagent.diagnostics import BrokenEnvironment, Diagnostic, Position
from obagent.pipeline.compiling import Compilation
from obagent.plan.codec import encode_plan
from obagent.plan.model import Plan
from obagent.source.reader import display_name
from obagent.source.write import write_atomically


def is_current(target: Path, data: bytes) -> bool:
    """git may have given the file CRLF line ends, which makes it no less current."""
    if not target.is_file() or target.stat().st_size > 2 * len(data):
        return False
    return target.read_bytes().replace(b"\r\n", b"\n") == data


def stale_plan(policy: Path, target: Path) -> Diagnostic:
    state = "is not what this policy compiles to" if target.exists() else "does not exist"
    return Diagnostic(
        code="stale-plan",
        message=f"`{display_name(target)}` {state}",
        at=Position(display_name(policy)),
        help=f"run `obagent compile {display_name(policy)}` and commit the plan",
    )


def save(result: Compilation, plan: Plan, target: Path) -> bool:
    """Write the plan and what it vendors. Say whether the plan changed."""
    if target.is_symlink() or target.resolve() in result.inputs:
        # A link that came with a branch could point at any file of the person who compiles it.
        what = "a symlink" if target.is_symlink() else "a source of this policy"
        message = f"`{display_name(target)}` is {what}, so no plan is written there"
        help = "remove it, or name another file with `-o`"
        raise BrokenEnvironment(Diagnostic(code="unwritable-file", message=message, help=help))
    data = encode_plan(plan)
    with ExitStack() as vendored:
        for vendor in result.vendoring:
            vendored.enter_context(vendor())
        return not is_current(target, data) and write_atomically(target, data)
