import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from obagent.cli.host.options import (
    as_warnings,
    format_option,
    plan_fields,
    title_of,
    workspace_option,
)
from obagent.cli.output import print_json, report, terminal_columns
from obagent.diagnostics import Diagnostic, Refusal, has_errors, refusal
from obagent.diagnostics.json import render_json
from obagent.diagnostics.progress import progress
from obagent.diagnostics.wording import visible
from obagent.hosts import verify as verifying
from obagent.hosts.adapter import Adapter
from obagent.hosts.choosing import Hosts
from obagent.hosts.program import code_of
from obagent.hosts.status import PlanStatus, Status, status
from obagent.hosts.trial import Job, Trial, Visit
from obagent.hosts.verify.text import render_findings, render_summary


@click.command()
@workspace_option("Try only the plan that governs this folder.")
@format_option
def verify(hosts: Hosts, workspace: Path | None, form: str) -> None:
    """Start every agent in your hosts, with no model, and try the plan's rules."""
    runs: list[dict[str, Any]] = []
    warnings: list[Diagnostic] = []
    try:
        runnable = hosts.runnable(chosen := hosts.to_inspect())
        warnings += (_not_tried(host) for host in chosen if host not in runnable)
        report(warnings if form == "text" else ())
        for host in runnable:
            found = status(host)
            if has_errors(found.faults):
                raise Refusal(*found.faults)
            warnings += (own := [*found.faults, *as_warnings(found.staleness)])
            report(own if form == "text" else ())
            runs += _verify(host, found, workspace, loud=form == "text")
    except Refusal as refused:
        if form == "json":
            _print_json(False, runs, [*warnings, *refused.diagnostics])
        raise
    ok = all(run["ok"] for run in runs)
    if form == "json":
        _print_json(ok, runs, warnings)
    sys.exit(0 if ok else 1)


def _verify(
    host: Adapter, found: Status, workspace: Path | None, loud: bool
) -> Iterator[dict[str, Any]]:
    targets, version = _targets(host, found, workspace), host.program().version
    plans = [
        verifying.Target(each.plan, each.copy, folder) for each, folder in targets if each.plan
    ]
    seen: list[verifying.Verification] = []
    for trial in host.trials():
        results = verifying.verify(host, plans, partial(_run, trial))
        for (each, _), result in zip(targets, results, strict=True):
            seen.append(result)
            preset = f"preset {result.preset}" if result.preset else ""
            set_up = ", ".join(filter(None, (trial.name, preset)))
            if loud:
                where = ", ".join(filter(None, (f"{host.table.title} {version}", set_up)))
                click.secho(f"{visible(where)}: {title_of(each)}", bold=True)
                click.echo(f"\n{render_findings(result, terminal_columns())}\n")
            yield {
                "host": host.table.name,
                "version": version,
                "setUp": set_up,
                "plan": plan_fields(each),
                "ok": result.ok,
                "agents": msgspec.to_builtins(result.agents),
                "rules": msgspec.to_builtins(result.rules),
            }
    if loud:
        click.echo(render_summary(host.table.title, seen))


def _not_tried(host: Adapter) -> Diagnostic:
    return Diagnostic(
        severity="warning",
        code=code_of(host.table, "not-found"),
        message=f"{host.table.title} is not tried, as its program is not on PATH",
        help=f"put it there, or run `obagent host uninstall --host {host.table.name}`",
    )


def _targets(host: Adapter, found: Status, workspace: Path | None) -> list[tuple[PlanStatus, Path]]:
    """Pair each plan to try with a folder that it governs."""
    if workspace is None:
        folders = [(each, found.index.folder_under(each.folder)) for each in found.plans]
        folders = [(each, folder) for each, folder in folders if folder and folder.is_dir()]
    else:
        folders = [(each, workspace) for each in [found.governing(workspace)] if each]
    if targets := [(each, folder) for each, folder in folders if folder]:
        return targets
    message = f"no plan governs {'that' if workspace else 'any'} folder in {host.table.title}"
    raise refusal("not-installed", message, None, "run `obagent host install`")


def _run(trial: Trial, job: Job) -> list[Visit]:
    with progress("Starting agents", sum(session.agents for session in job.sessions)) as advance:
        return trial.run(job, advance)


def _print_json(ok: bool, runs: list[dict[str, Any]], problems: Sequence[Diagnostic]) -> None:
    print_json({"ok": ok, "runs": runs, **json.loads(render_json(problems))})
