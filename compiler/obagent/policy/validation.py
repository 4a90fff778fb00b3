"""Checks one policy file's shape, and keeps what is right so that later passes can go on."""

from msgspec import Struct

from obagent.diagnostics import Diagnostic, Refusal, refusal
from obagent.policy.builtin import current_revision
from obagent.source.node import KeyPath, Node
from obagent.source.schema import schema_errors

MAX_ENTRIES = 20_000


class Validated(Struct, frozen=True):
    root: Node  # Without its wrong values.
    diagnostics: list[Diagnostic]
    damaged: frozenset[KeyPath]


def validate_policy(root: Node) -> Validated:
    _check_readable(root)
    errors = schema_errors(root, "policy")
    if not isinstance(root.data, dict):
        raise Refusal(*(found for _, found in errors))
    diagnostics = [found for _, found in errors]
    wrong = {_whole_value(path) for path, _ in errors}
    for id, entry in root.nearest("entries").fields.items():
        if "permission" in entry.fields and "capabilities" in entry.fields:
            diagnostics.append(
                Diagnostic(
                    code="conflicting-keys",
                    message=f"`{id}` has both `permission` and `capabilities`",
                    at=entry.fields["permission"].key_at,
                    help="keep one: `capabilities` alone says exactly what the child gets",
                )
            )
    return Validated(_without(root, wrong), diagnostics, frozenset(path[:2] for path in wrong))


def _check_readable(root: Node) -> None:
    """Refuse, before anything else is said about it, a file that this obagent can't judge."""
    if (form := root.find("format")) and str(form.text).startswith("obagent.plan/"):
        help = "name the policy that it was compiled from"
        message = "this file is a plan, not a policy"
        raise refusal("invalid-value", message, root.at, help)
    revision = root.find("defaultsRevision")
    if revision and isinstance(revision.data, int | float) and revision.data > current_revision():
        raise Refusal(
            Diagnostic(
                code="future-defaults",
                message=f"this file needs revision {revision.text} of the defaults, "
                f"but this obagent has revision {current_revision()}",
                at=revision.at,
                help="upgrade obagent",
            )
        )
    entries = root.find("entries")
    if entries and len(entries.fields) > MAX_ENTRIES:
        message = f"this file has more than {MAX_ENTRIES:,} entries"
        help = "split it into several policies"
        raise Refusal(
            Diagnostic(code="limit-exceeded", message=message, at=entries.key_at, help=help)
        )


def _whole_value(path: KeyPath) -> KeyPath:
    """Widen a path to the smallest value that can be left out: half a model is none."""
    if path[:1] == ("extends",):
        return path[:2]
    return path[:3] if path[:1] == ("entries",) and path[2:3] == ("model",) else path


def _without(node: Node, paths: set[KeyPath]) -> Node:
    below: dict[str | int, set[KeyPath]] = {}
    for path in filter(None, paths):
        below.setdefault(path[0], set()).add(path[1:])
    if not below:
        return node
    steps: list[tuple[str | int, Node]] = [*node.fields.items(), *enumerate(node.items)]
    kept = {
        step: _without(child, below.get(step, set()))
        for step, child in steps
        if () not in below.get(step, ())
    }
    if node.items:
        return node.with_items([*kept.values()])
    return node.with_fields({str(step): child for step, child in kept.items()})
