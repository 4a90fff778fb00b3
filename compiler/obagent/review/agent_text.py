"""One agent in full, for a terminal."""

import textwrap
from collections.abc import Iterator

from click import style
from msgspec import to_builtins

from obagent.diagnostics.wording import visible
from obagent.judge.holder import Holder
from obagent.plan.model import VERBS, Verb
from obagent.plan.names import POWER_OF
from obagent.review.limits import BUILT_IN, extent, is_held_to_a_list, limit_of, telling_first
from obagent.review.matrix import own_powers
from obagent.review.overview import exceptions, how_it_runs, page, some, wrapped
from obagent.review.sight import Sight

_INDENT = " " * 9


def render_agent(sight: Sight, id: str) -> str:
    tools, prompt = sight.offer(id)
    entry, holder, verdicts = sight.plan.entries.get(id), sight.holder(id), sight.verdicts(id)
    child = entry.child if entry else None
    limits = to_builtins(child.limits) if child and child.limits else {}
    powers = own_powers(sight, id)
    facts = {
        "Runs as": [how_it_runs(child)] if child else [],
        "Limits": [f"{key} {value:,}" for key, value in limits.items()],
        "Powers": sorted(powers) or ["none"],
        "Tools": [tool for tool in tools if verdicts.get(tool) != "ask"] or ["none"],
        "Asks": [tool for tool in tools if verdicts.get(tool) == "ask"],
        "Refused": ["every other tool"] if child else sorted(sight.known_tools.difference(tools)),
        "Shell": [_shell(holder)] if "shell" in holder.ways("run") else [],
    }
    lines = [wrapped(f"{title + ':':9}", items) for title, items in facts.items() if items]
    for verb in VERBS:
        lines += _where(holder, verb) if POWER_OF[verb] in powers else ()
    text = textwrap.indent(visible(prompt, keep="\n\t"), "  ") or "  (nothing)"
    return page([style(id, bold=True), *lines, "", style("Added to its prompt:", bold=True), text])


def _shell(holder: Holder) -> str:
    confined = "confined; where no sandbox can run, it has none"
    return confined if holder.rules.sandboxed else "not confined"


def _where(holder: Holder, verb: Verb) -> Iterator[str]:
    title = f"{verb.capitalize() + ':':9}"
    if not is_held_to_a_list(holder, verb):
        yield wrapped(title, [extent(holder, verb)])
        title = _INDENT
    for bound in telling_first(holder.on(verb)):
        limit = limit_of(holder, verb, bound)
        words = f"{limit.effect} {', '.join(limit.patterns)}".strip()
        words += f"; except {', '.join(limit.except_)}" * bool(limit.except_)
        if bound.key in BUILT_IN:  # Every policy has these long lists.
            words = f"{limit.effect} {some(limit.patterns)}{exceptions(limit.except_)}"
        if bound.verb != verb and limit.effect == "not":
            words = "not what it can't read"
        yield wrapped(f"{title}- ", [f"{words} ({limit.rule})"])
        yield from [wrapped(f"{_INDENT}  gap: ", [limit.gap])] * bool(limit.gap)
        title = _INDENT
    if holder.on(verb) and (loose := holder.ways(verb).get("loose")):
        yield wrapped(f"{_INDENT}- gap: no rule holds for ", loose)
