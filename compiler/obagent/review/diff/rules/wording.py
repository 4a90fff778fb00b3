"""Gains and losses of files, commands and sites, in words."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from obagent.diagnostics.wording import joined
from obagent.judge.holder import Holder
from obagent.plan.model import Verb
from obagent.plan.names import CHILDREN, MAIN
from obagent.review.diff.change import (
    GAIN,
    LOSS,
    MOST_LISTED,
    MOST_NAMED,
    Change,
    Direction,
    cut_short,
    more_names,
    named,
    quoted,
)
from obagent.review.diff.comparison import Comparison
from obagent.review.diff.rules.gains import RuleGains
from obagent.review.diff.rules.openings import Manner, Opening, Part

_MANNERS: dict[Manner, str] = {
    "open": "",
    "asking": " after asking",
    "unasked": " without asking",
    "unconfined": " with a program that a shell starts",
    "gap": " with a program that a shell starts",
}
_ALL: dict[Verb, str] = {"read": "file", "write": "file", "run": "command", "fetch": "site"}


def rule_changes(both: Comparison) -> Iterator[Change]:
    for way, gains in zip((GAIN, LOSS), both.rule_gains, strict=True):
        # Agents that differ only in their examples share one item.
        alike: dict[Opening, RuleGains] = defaultdict(dict)
        for opening in sorted(gains, key=lambda o: (o.manner == "idle", MAIN not in gains[o])):
            bare = replace(opening, parts=tuple(replace(p, example="") for p in opening.parts))
            alike[bare][opening] = [*map(both.label, gains[opening])]
        yield from (_change(way, variants) for variants in alike.values())


def _change(way: Direction, variants: RuleGains) -> Change:
    opening, *others = variants
    agents = [agent for some in variants.values() for agent in some]
    parts, verb = opening.parts, opening.verbs[0]
    what = f"{joined(opening.verbs)} {cut_short([_place(verb, p) for p in parts], MOST_NAMED)}"
    example = _such_as(parts[0])
    if opening.manner == "idle":
        subject, details = opening.rule, []
        whom = named([MAIN] * (MAIN in agents) if CHILDREN in agents else agents, MOST_NAMED)
        whom = joined(filter(None, [whom, "children" * (CHILDREN in agents)]))
        summary = f"{way.closed} to {whom}: {what}{example}, though no agent's reach changes"
    else:
        subject, details = ", ".join(agents), more_names(agents)
        can = way.can if any(part.sure for part in parts) else "may now"
        example += f" for {named(agents[:1])}" * bool(example and others)
        summary = f"{named(agents, MOST_NAMED)} {can} {what}{_MANNERS[opening.manner]}{example}"
    if len(parts) > MOST_NAMED + 1:
        details.append(f"patterns: {cut_short([_place(verb, part) for part in parts], None)}")
    if way is GAIN:
        shown = [_place(verb, part) + _such_as(part) for part in parts[1:] if _such_as(part)]
        details += shown[:MOST_LISTED]
    if way is GAIN and (kept := [each for part in parts for each in part.kept]):
        details.append(f"still closed: {named(kept, MOST_LISTED)}")
    if way is LOSS and (had := [each for part in parts for each in part.had]):
        details.append(f"not part of this change: {named(had, MOST_LISTED)}")
    if opening.manner == "gap":
        details.append("a sandbox is sure of a path only if a pattern names it, as `./a/b` does")
    if unsure := [_place(verb, part) for part in parts if not part.sure]:
        details.append(f"nothing shows that this stays closed: {cut_short(unsure, MOST_LISTED)}")
    name = opening.rule.removeprefix("gates.")
    rule = quoted(name) if name == opening.rule else f"the gate {quoted(name)}"
    details.append(f"because {rule} {way.gone if opening.gone else 'has changed'}")
    examples = tuple(
        (some[0], verb, part.example)
        for variant, some in variants.items()
        for part in variant.parts
        for verb in (opening.verbs if part.example and part.sure else ())
    )
    return Change(way.effect, subject, summary, (*details,), examples=examples)


def _place(verb: Verb, part: Part) -> str:
    if part.pattern is not None:
        return _spelled(verb, part.pattern)
    if not part.outside:
        return f"any {_ALL[verb]}"
    listed = cut_short([_spelled(verb, pattern) for pattern in part.outside], MOST_NAMED)
    return f"more than {listed}"


def _spelled(verb: Verb, pattern: str) -> str:
    """A folder stands for all in it, so show that."""
    return quoted(pattern + "**" * (verb in ("read", "write") and pattern.endswith("/")))


def _such_as(part: Part) -> str:
    telling = part.example and part.example != (part.pattern or "").removeprefix("./")
    return f", such as {quoted(part.example)}" if telling else ""


def lists_of(holder: Holder) -> Iterator[str]:
    """Say what the `only` of a new agent leaves it."""
    for bound in holder.lists:
        listed = cut_short([_spelled(bound.verb, p) for p in bound.except_], MOST_LISTED)
        yield f"may {bound.verb} {f'only {listed}' if listed else 'nothing'}"
