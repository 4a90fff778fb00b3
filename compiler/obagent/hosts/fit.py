"""What a user should know about a plan on this host and this machine."""

from collections.abc import Iterator
from pathlib import Path

from obagent.diagnostics import Diagnostic
from obagent.diagnostics.codes import Code
from obagent.diagnostics.wording import listed
from obagent.guard.installed import Installed
from obagent.guard.sandbox.checks import cost_of_history, why_no_sandbox
from obagent.judge.bounds import Bound
from obagent.judge.hosted import on_host
from obagent.judge.reach import Reach
from obagent.judge.rules import Rules
from obagent.plan.host import Host
from obagent.plan.model import Plan
from obagent.plan.names import CONFINED_TOOLS, MAIN, covered, label
from obagent.source.reader import display_name


def idleness(host: Host, plan: Plan) -> Iterator[Diagnostic]:
    if "dock" not in host.features and not on_host(plan, host).plan.view().active:
        yield _warning(
            "no-active-entry",
            f"no entry is active, and {host.title} has no dock to select one, "
            "so no subagent can start, not even its own",
            "set `session.enabled` and an entry's `selected` in the policy, "
            "or start the host with `OBAGENT_SELECT=ID`",
        )


def lost_shells(
    host: Host, plan: Plan, index: Installed, scope: Path | None
) -> Iterator[Diagnostic]:
    """Say which shells can't run in the folder that the plan governs, or would have no git."""
    if not (shells := _confined_shells(host, plan)):
        return
    folder = index.folder_under(scope)
    setting = index.setting_of(folder) if folder and folder.is_dir() else None
    if why := why_no_sandbox(setting.root if setting else str(Path.cwd())):
        agents = listed(agent for own in shells.values() for agent in own)
        yield _warning("no-sandbox", f"in {host.title}, {agents} can have no shell", why)
        return
    # A default plan has a project only where the current folder is one.
    if setting is None or setting.root == Path(setting.root).anchor:
        return
    for bounds, own in shells.items():
        for tree, files in cost_of_history(bounds, setting.root).items():
            yield _warning(
                "no-git-in-shell",
                f"the shell of {listed(own)} gets no `.git` in `{display_name(Path(tree))}`, "
                f"as git would show {listed(files)}",
                "take those files out of the index and of history, or let them through the rule",
            )


def _confined_shells(host: Host, plan: Plan) -> dict[tuple[Bound, ...], list[str]]:
    """Group the agents whose shell needs a sandbox by the rules that it must hold."""
    children = (entry.child for entry in plan.entries.values() if entry.child)
    if not (any(r.sandbox for r in plan.rules.values()) or any(child.only for child in children)):
        return {}
    reach, shells = Reach(on_host(plan, host).plan), dict[tuple[Bound, ...], list[str]]()
    for agent, tools in {MAIN: tuple(reach.widest.offered), **reach.children}.items():
        rules = Rules(reach.plan, MAIN) if agent == MAIN else reach.holder(agent).rules
        if covered(CONFINED_TOOLS, {*tools}) and rules.sandboxed:
            shells.setdefault(rules.sandboxed, []).append(label(agent, (host.name,)))
    return shells


def _warning(code: Code, message: str, help: str) -> Diagnostic:
    return Diagnostic(severity="warning", code=code, message=message, help=help)
