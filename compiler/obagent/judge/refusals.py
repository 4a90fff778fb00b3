"""What a model reads when a rule refuses or asks: which rule it is, and what would work."""

from obagent.diagnostics.wording import listed, visible
from obagent.judge import commands
from obagent.judge.bounds import Bound
from obagent.judge.decision import Decision
from obagent.plan.model import Verb

_DOING = {"read": "reading", "write": "changing", "run": "running", "fetch": "fetching from"}
_REPORT = "Report what is missing."
_MOST_LISTED, _MOST_FILES = 20, 5


def of(bound: Bound, agent: str, verb: Verb, target: str) -> Decision:
    """`verb` is what the agent tried, which may be to write what it may not read."""
    if bound.patterns is None:
        return _only(bound, agent, f"not {_quoted(target)}")
    return _gate(bound, f"{_DOING[verb]} {_quoted(target)}")


def of_unlisted(bound: Bound, agent: str, stray: str) -> Decision:
    return _only(bound, agent, f"this line {stray}")


def of_command(bound: Bound, found: commands.Match) -> Decision:
    return _gate(bound, f"running {_quoted(found.pattern)}", found.doubt)


def of_unclear_url(bound: Bound) -> Decision:
    reason = "a rule on sites holds, and this URL's host is not clear. Write `https://HOST/PATH`."
    return Decision(bound.action, (bound.key,), reason)


def _only(bound: Bound, agent: str, fault: str) -> Decision:
    verb = "fetch from" if bound.verb == "fetch" else bound.verb
    allowed = f"only {listed(bound.except_, most=_MOST_LISTED)}" if bound.except_ else "nothing"
    return Decision("deny", (bound.key,), f"`{agent}` may {verb} {allowed}, and {fault}. {_REPORT}")


def _gate(bound: Bound, what: str, doubt: str = "") -> Decision:
    does = "asks before" if bound.action == "ask" else "closes"
    rule = f"the gate `{bound.key.removeprefix('gates.')}` {does} {what}"
    if doubt:  # The gate's own message is about a line that surely meets it.
        return Decision(bound.action, (bound.key,), f"{rule}, which this line might do: {doubt}.")
    sentences = [f"{rule}."]
    if bound.action == "deny":
        # Another site or command may do instead, but seldom another file.
        most = _MOST_LISTED if bound.verb in ("run", "fetch") else _MOST_FILES
        open_ = bound.except_ and f"It lets through {listed(bound.except_, most=most)}."
        sentences += [
            open_ or "",
            "" if bound.message else "Do without, or report that you need it.",
        ]
    return Decision(bound.action, (bound.key,), " ".join(filter(None, [*sentences, bound.message])))


def _quoted(text: str) -> str:
    return f"`{visible(text[:200])}`"
