import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from obagent.cli.host.options import format_option, name_of, plan_fields, program_faults, title_of
from obagent.cli.output import print_json, report
from obagent.diagnostics import Diagnostic, Refusal, has_errors
from obagent.diagnostics.json import render_json
from obagent.hosts.adapter import Adapter
from obagent.hosts.choosing import Hosts
from obagent.hosts.status import PlanStatus, Status
from obagent.hosts.status import status as status_of


@click.command()
@format_option
def status(hosts: Hosts, form: str) -> None:
    """Say what is installed. Exit 1 if it is damaged, undone or behind its source."""
    records = []
    for host in hosts.to_inspect():
        diagnostics: Sequence[Diagnostic]
        try:
            found = status_of(host)
            diagnostics = [*found.faults, *found.staleness, *program_faults(host)]
        except Refusal as refusal:
            found, diagnostics = None, refusal.diagnostics
        records.append(_record(host, found, diagnostics))
        if form == "text":
            if found:
                _print(host, found)
            report(diagnostics)
    ok = all(record["ok"] for record in records)
    if form == "json":
        print_json({"ok": ok, "hosts": records})
    sys.exit(0 if ok else 1)


def _print(host: Adapter, found: Status) -> None:
    code = "the plugin" if host.state.plugin_source else "the judge"
    rows = [
        (code, "damaged or outdated" if found.code else "ok"),
        *((part, "not in force" if has_errors(f) else "ok") for part, f in found.wiring.items()),
        *((title_of(plan), _condition(plan)) for plan in found.plans),
    ]
    click.secho(f"obagent in {host.table.title}, {name_of(host.folder)}", bold=True)
    width = max(len(subject) for subject, _ in rows)
    for subject, condition in rows:
        colour = "green" if condition == "ok" else "red"
        click.echo(f"  {subject:{width}}  {click.style(condition, fg=colour)}")
    here = found.governing(Path.cwd().resolve())
    click.echo(f"This folder is under {title_of(here) if here else 'no plan'}.")
    if not found.index.audit:
        click.echo("The audit log is off.")


def _record(host: Adapter, found: Status | None, problems: Sequence[Diagnostic]) -> dict[str, Any]:
    here = found.governing(Path.cwd().resolve()) if found else None
    plans = found.plans if found else []
    return {
        "host": host.table.name,
        "home": str(host.folder),
        "ok": not has_errors(problems),
        "audit": bool(found and found.index.audit),
        "plans": [{**plan_fields(plan), "condition": _condition(plan)} for plan in plans],
        "here": plan_fields(here) if here else None,
        **json.loads(render_json(problems)),
    }


def _condition(found: PlanStatus) -> str:
    return "damaged" if found.damage else "out of date" if found.staleness else "ok"
