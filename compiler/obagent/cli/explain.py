from pathlib import Path

import click

from obagent.cli.arguments import POLICY_FILE, policy_or_default
from obagent.cli.output import report
from obagent.diagnostics import Refusal
from obagent.pipeline.compiling import compile_policy
from obagent.plan.names import MAIN
from obagent.review.explain import explain
from obagent.review.explain.output import render_json, render_markdown, render_text

_RENDERERS = {"text": render_text, "json": render_json, "markdown": render_markdown}


@click.command("explain")
@click.argument("policies", metavar="[POLICY]", nargs=-1, type=POLICY_FILE)
@click.argument("name")
@click.option("--agent", metavar="ID", default=MAIN, help="For this entry's child, not `main`.")
@click.option("--format", "form", type=click.Choice([*_RENDERERS]), default="text")
def command(policies: tuple[Path, ...], name: str, agent: str, form: str) -> None:
    """Say why a tool or a capability is open or closed."""
    if len(policies) > 1 or name.endswith((".yml", ".yaml")):
        raise click.UsageError("name a policy, and then one tool or capability")
    policy = policy_or_default(policies[0] if policies else None)
    if policy.name.endswith("plan.json"):
        raise click.UsageError("a plan has no lines to cite: name its policy")
    result = compile_policy(policy)
    if result.draft is None or result.grants is None:
        raise Refusal(*result.diagnostics)
    explanation = explain(result.draft, result.grants, name, agent)
    # A failed check is what sends people here, so it does not stop the answer.
    report([found for found in result.diagnostics if found.severity == "error"])
    click.echo(_RENDERERS[form](explanation), nl=False)
