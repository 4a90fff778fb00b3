"""An import from end to end: read the sources, fit them into the policy, and write it."""

import os
from collections.abc import Sequence
from pathlib import Path

from obagent.diagnostics import Diagnostic, in_reading_order
from obagent.edits.importers.ids import natural_id
from obagent.edits.importers.merge import Merger
from obagent.edits.importers.powers import cap_agents
from obagent.edits.importers.sources import read_sources
from obagent.edits.importers.summary import Outcome, outcome_of
from obagent.edits.importers.target import Target
from obagent.edits.transaction import editing


def import_into(
    policy: Path,
    paths: Sequence[Path],
    home: Path | None,
    cap: Sequence[str] | None = None,
    targets: Sequence[str] = (),
    *,
    write: bool = True,
) -> tuple[Outcome, Sequence[Diagnostic]]:
    """Raise `Refusal`, with nothing written, unless the result compiles.

    `targets` are those that a new policy starts with, in place of the default.
    """
    with editing(Path(os.path.realpath(policy))) as edit:
        target = Target(edit, targets)
        draft = read_sources(paths, home, target.grants.toolbox.powers.keys(), target.inputs)
        if target.is_new:
            draft.switch_on()
        if cap is not None:
            cap_agents(cap, target.grants, draft)
        had = {*target.grants.policy.gates}
        merger, changed = Merger(target, draft), False
        if draft.agents or draft.settings or draft.rules or home:
            # What an entry may have depends on the settings, so they go in first.
            merger.add_settings()
            merger.settle(write=False)
            merger.add_entries()
            merger.withhold_new_tools()
            if draft.presets:
                merger.settle(write=False)
                merger.add_presets()
            changed = merger.settle(write=write)
    added = {agent: id for agent, id in merger.ids.items() if ("entries", id) in merger.changes}
    assert target.compiled.plan
    outcome = outcome_of(draft, added, target.compiled.plan)
    outcome.changed, outcome.present = changed, len(merger.present)
    outcome.gates = [p[1] for p in merger.changes if p[0] == "gates" and p[1] not in had]
    outcome.numbered = [id for agent, id in added.items() if id != natural_id(agent)]
    tighter = [found for found in target.compiled.diagnostics if found.code == "tighter-on-host"]
    if tighter and changed:
        more = f"; `obagent compile` lists {len(tighter) - 1:,} more" * (len(tighter) > 1)
        outcome.notes.append(f"Tighter than written: {tighter[0].message}{more}")
    outcome.diff = target.diff() if changed and not write else ""
    return outcome, in_reading_order(draft.losses)
