import sys
from importlib import import_module
from pathlib import Path

import click

from obagent.cli.arguments import FILE, POLICY_FILE, policy_or_default
from obagent.cli.output import report
from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal, has_errors
from obagent.diagnostics.wording import counted, visible, without_log_commands
from obagent.pipeline.compiling import compile_policy
from obagent.pipeline.options import Options
from obagent.pipeline.output import is_current, save, stale_plan
from obagent.pipeline.plans import plan_path
from obagent.plan.codec import encode_plan
from obagent.plan.model import Plan
from obagent.plan.names import MAIN, matches


@click.command("compile")
@click.argument("policies", metavar="[POLICY]...", nargs=-1, type=POLICY_FILE)
@click.option("-o", "--output", type=FILE, help="Write the plan here, not beside the policy.")
@click.option("--check", is_flag=True, help="Write nothing; fail if the plan is not current.")
@click.option("--offline", is_flag=True, help="Fetch no role or baseline.")
@click.option("--baseline", type=POLICY_FILE, help="Fail if the policy is looser than this one.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github", "sarif"]),
    default="text",
    help="How to print diagnostics.",
)
def command(
    policies: tuple[Path, ...],
    output: Path | None,
    check: bool,
    offline: bool,
    baseline: Path | None,
    form: str,
) -> None:
    """Compile each policy into its plan."""
    paths = dict.fromkeys(policies or [policy_or_default(None)])
    targets = {output or plan_path(policy): policy for policy in paths}
    if len(targets) < len(paths):
        raise click.UsageError("these policies would be written to the same plan")
    options = Options(fetch=not (check or offline), baseline=baseline)
    diagnostics: list[Diagnostic] = []
    summaries, broken = [], False
    for target, policy in targets.items():
        try:
            result = compile_policy(policy, options)
            diagnostics += result.diagnostics
            if result.plan is None:
                continue
            if check and not is_current(target, encode_plan(result.plan)):
                diagnostics.append(stale_plan(policy, target))
                continue
            changed = not check and save(result, result.plan, target)
            summaries.append(_summary(result.plan, visible(str(target)), changed))
        except Refusal as error:
            diagnostics += error.diagnostics
            broken |= isinstance(error, BrokenEnvironment)
    diagnostics = [*dict.fromkeys(diagnostics)]  # Policies that share a baseline share its faults.
    if form == "text":
        report(diagnostics)
        click.echo(without_log_commands("".join(summaries)), nl=False)
    else:
        render = getattr(import_module(f"obagent.diagnostics.{form}"), f"render_{form}")
        click.echo(render(diagnostics), nl=False)
    sys.exit(2 if broken else 1 if has_errors(diagnostics) else 0)


def _summary(plan: Plan, name: str, changed: bool) -> str:
    facts = [
        counted(len(plan.entries), "entry", "entries"),
        counted(len(plan.deny) + len(plan.rules), "gate"),
    ]
    if plan.checks:
        on_main = any(matches(MAIN, [check.agent]) for check in plan.checks.values())
        caveat = " (on main, for known tools only)" if on_main else ""
        facts.append(f"{counted(len(plan.checks), 'check')} passed{caveat}")
    return f"{f'Wrote {name}' if changed else f'{name} is current'}: {', '.join(facts)}\n"
