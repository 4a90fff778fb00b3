"""What follows from a formula by logic alone, without looking into any pattern."""

from collections.abc import Iterator

from obagent.judge.algebra.budget import Budget
from obagent.judge.algebra.formulas import AllOf, Formula, Leaf, Many, Not, combined, opposite

Goal = tuple[Formula, bool]  # It must hold, or must not.
Known = dict[Formula, bool]
Choice = list[Goal]  # At least one of them must be met.


def deduce(goal: Goal, known: Known, choices: list[Choice], budget: Budget) -> bool:
    """Add the goal to `known` and `choices`, and all that follows. False on a contradiction.

    Of a `Many` that must not hold, only the parts that name a needed pattern are added.
    """
    goals = [goal]
    while goals:
        for formula, wanted in goals:  # The list grows as we go.
            if formula in known:
                if known[formula] != wanted:
                    return False
                continue
            known[formula] = wanted
            if isinstance(formula, Not):
                goals.append((formula.part, not wanted))
            elif not isinstance(formula, Leaf) and (wanted or not isinstance(formula, Many)):
                parts = [(part, wanted) for part in formula.parts]
                if isinstance(formula, AllOf) == wanted:
                    goals += parts
                else:
                    choices.append(parts)
        budget.spend(len(goals) + sum(map(len, choices)))
        left = [rest for choice in choices if (rest := _still_open(choice, known)) is not None]
        if [] in left:
            return False
        goals = [choice[0] for choice in left if len(choice) == 1]
        goals += ((part, False) for part in _naming_what_is_needed(known))
        choices[:] = [choice for choice in left if len(choice) > 1]
    return True


def ruled_out(known: Known) -> list[Many]:
    return [formula for formula in known if type(formula) is Many and not known[formula]]


def _naming_what_is_needed(known: Known) -> Iterator[Formula]:
    for many in ruled_out(known):
        for leaf in filter(known.get, known):
            yield from (part for part in many.naming.get(leaf, ()) if known.get(part, True))


def _still_open(choice: Choice, known: Known) -> Choice | None:
    """Return the goals that can still be met, or None if one already is."""
    rest = []
    for goal in choice:
        if (value := _value(goal[0], known)) is None:
            rest.append(goal)
        elif value == goal[1]:
            return None
    return rest


def _value(formula: Formula, known: Known) -> bool | None:
    if (value := known.get(formula)) is not None or isinstance(formula, Leaf | Many):
        return value
    if isinstance(formula, Not):
        return opposite(_value(formula.part, known))
    return combined(formula, (_value(part, known) for part in formula.parts))
