import os
from pathlib import Path

import click

from obagent.cli.arguments import POLICY_FILE, policy_or_default
from obagent.cli.output import report
from obagent.diagnostics import Refusal
from obagent.judge.bounds import patterns_at
from obagent.judge.paths import Roots
from obagent.pipeline.compiling import compile_policy
from obagent.pipeline.files import place_of
from obagent.plan.model import VERBS
from obagent.plan.names import MAIN
from obagent.review.explain import explain
from obagent.review.explain.actions import explain_action
from obagent.review.explain.guarded import Guarded
from obagent.review.explain.output import render_json, render_markdown, render_text
from obagent.review.explain.question import Question
from obagent.source.reader import WORK_TREE

_RENDERERS = {"text": render_text, "json": render_json, "markdown": render_markdown}
_USAGE = "name a policy, and then one tool or capability, or one of --read, --write, --run, --fetch"


@click.command("explain")
@click.argument("words", metavar="[POLICY] [TOOL | CAPABILITY]", nargs=-1)
@click.option("--read", metavar="PATH", help="Ask about reading this file. It need not exist.")
@click.option("--write", metavar="PATH", help="Ask about writing this file.")
@click.option("--run", metavar="LINE", help="Ask about this command line, as typed.")
@click.option("--fetch", metavar="URL", help="Ask about this URL.")
@click.option("--agent", metavar="ID", default=MAIN, help="For this entry's child, not `main`.")
@click.option("--format", "form", type=click.Choice([*_RENDERERS]), default="text")
def command(words: tuple[str, ...], agent: str, form: str, **actions: str | None) -> None:
    """Say why a tool, file, command or site is open or closed."""
    asked = [(verb, text) for verb in VERBS if (text := actions[verb]) is not None]
    files, name = (words, "") if asked or not words else (words[:-1], words[-1])
    if len(files) > 1 or len(asked) + bool(name) != 1 or name.endswith((".yml", ".yaml")):
        raise click.UsageError(_USAGE)
    policy = policy_or_default(Path(os.fsdecode(POLICY_FILE(files[0]))) if files else None)
    if policy.name.endswith("plan.json"):
        raise click.UsageError("a plan has no lines to cite: name its policy")
    result = compile_policy(policy)
    if result.draft is None or result.grants is None:
        raise Refusal(*result.diagnostics)
    if asked:
        place, here = place_of(policy, WORK_TREE), Path.cwd().resolve()
        roots = Roots(place.boundary, Path.home().resolve())
        folder = here if here.is_relative_to(place.boundary) else place.boundary
        sources = [place.file.name, *result.draft.sources]
        own_files = patterns_at(roots, [str(place.file.parent)], sources)
        guard = Guarded(result.draft, str(place.file), str(place.boundary))
        question = Question(*asked[0], roots, str(folder), guard)
        explanation = explain_action(result.draft, result.grants, question, agent, own_files)
    else:
        explanation = explain(result.draft, result.grants, name, agent)
    # A failed check is what sends people here, so it does not stop the answer.
    report([found for found in result.diagnostics if found.severity == "error"])
    click.echo(_RENDERERS[form](explanation), nl=False)
