"""Tells what gets tighter on each host that the policy is for."""

from collections.abc import Iterator

from obagent.diagnostics import Diagnostic
from obagent.judge.hosted import Hosted
from obagent.plan.host import Host
from obagent.policy.builtin import built_in
from obagent.policy.model import Policy
from obagent.source.node import KeyPath


def tighter_on(policy: Policy, host: Host, hosted: Hosted) -> Iterator[Diagnostic]:
    def warning(path: KeyPath, message: str, advice: str) -> Diagnostic:
        return Diagnostic(
            code="tighter-on-host",
            severity="warning",
            message=message,
            at=policy.key_at(*path),
            help=f"{advice}, or take `{host.name}` out of `host.targets`",
        )

    for name in hosted.unasked:
        message = f"{host.title} can't ask a person, so `{name}` denies there"
        yield warning(("gates", name, "action"), message, "write `action: deny` if that is right")
    for key in hosted.unfetched:
        message = f"{host.title} can't hold its fetch tool to sites, so `{key}` closes it there"
        yield warning((*key.split("."),), message, "fetch with the shell there")
    for id, why in hosted.unavailable.items():
        # A built-in that a host lacks is no news, unless the policy counts on it.
        built = id in built_in("defaults").data["entries"]
        if not built or (policy.entries[id].selected and not policy.is_built_in("entries", id)):
            message = f"`{id}` is unavailable on {host.title}: {why}"
            yield warning(("entries", id), message, "change the entry")
