"""Where an agent's power ends, in a reader's words. Each gap in enforcement is told with it."""

from collections.abc import Iterable

from msgspec import Struct

from obagent.judge.bounds import Bound
from obagent.judge.holder import Holder
from obagent.judge.paths import Location, Undecided
from obagent.judge.rules import Action, Fetch, Read, Write
from obagent.judge.sites import Site
from obagent.plan.model import VERBS, Verb
from obagent.plan.names import AGENT_FILES, MAIN, POWER_OF
from obagent.plan.record import Names

VERB_OF = {POWER_OF[verb]: verb for verb in VERBS}
BUILT_IN = ("gates.secret_files", f"gates.{AGENT_FILES}")


class Limit(Struct, frozen=True):
    effect: str  # The patterns follow it.
    patterns: Names
    except_: Names
    rule: str
    gap: str  # How the agent's shell gets round it, if it does.


def _is_list(bound: Bound) -> bool:
    """Whether it closes all but its exceptions."""
    return bound.action == "deny" and (bound.patterns is None or "*" in bound.patterns)


def rule_name(bound: Bound) -> str:
    """Agents that are alike share their rules, so leave the entry's id out of an `only`."""
    return bound.key if bound.patterns else f"only.{bound.verb}"


def is_held_to_a_list(holder: Holder, verb: Verb) -> bool:
    lists = [bound for bound in holder.on(verb) if _is_list(bound)]
    if not lists or "loose" in (ways := holder.ways(verb)):
        return False
    if verb == "run" or "shell" not in ways:
        return True
    # A sandbox can't stop a new file that `*` matches.
    return any(b.sandbox and (verb != "write" or b.patterns is None) for b in lists)


def extent(holder: Holder, verb: Verb) -> str:
    """Say how far the agent's tools go before any rule."""
    if verb in ("run", "fetch"):
        return "any command" if verb == "run" else "any site"
    if holder.agent == MAIN or holder.ways(verb).keys() - {"judged"}:
        return "anywhere"
    listed = verb == "read" and holder.plan.allowlists.paths
    return "in the workspace" + (f" and in {', '.join(listed)}" if listed else "")


def telling_first(bounds: Iterable[Bound]) -> list[Bound]:
    """Lists come first, and the gates that every policy has come last."""
    return sorted(bounds, key=lambda b: (not _is_list(b), b.key in BUILT_IN, b.verb == "read"))


def limit_of(holder: Holder, verb: Verb, bound: Bound) -> Limit:
    rule, gap = rule_name(bound), _gap(holder, verb, bound)
    if _is_list(bound):
        return Limit("only" if bound.except_ else "nothing", bound.except_, (), rule, gap)
    effect = "not" if bound.action == "deny" else "asks for"
    return Limit(effect, bound.patterns or (), bound.except_, rule, gap)


def _gap(holder: Holder, verb: Verb, bound: Bound) -> str:
    if "shell" not in holder.ways(verb):
        return ""
    if verb == "run":
        first = bound is telling_first(holder.on(verb))[0]
        return "a program that runs can start any other" * first
    try:
        if verb == "fetch":
            example = (bound.sites & holder.sites("shell")).example()
        else:
            example = (bound.paths & holder.paths(verb, "shell")).example()
    except Undecided:
        return "nothing shows that this holds for what a shell starts"
    return (example and holder.gap(bound, _action(verb, example), "shell")) or ""


def _action(verb: Verb, example: str) -> Action:
    if verb == "fetch":
        return Fetch(Site.of(f"https://{example}") or example)
    return (Read if verb == "read" else Write)(Location.of(example))
