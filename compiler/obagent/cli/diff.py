import sys
from pathlib import Path

import click
from msgspec.structs import replace

from obagent.cli.arguments import DEFAULT_POLICY, FILE
from obagent.diagnostics import BrokenEnvironment, Refusal, Related
from obagent.pipeline.plans import plan_of
from obagent.plan.model import Plan
from obagent.review.diff import deletion, diff_plans
from obagent.review.diff.change import quoted
from obagent.review.diff.json import render_json
from obagent.review.diff.markdown import render_markdown
from obagent.review.diff.text import render_changes


@click.command("diff")
@click.argument("files", metavar="OLD NEW | [FILE] --base REV", nargs=-1, type=FILE)
@click.option("--base", metavar="REV", help="Compare FILE with itself at this git revision.")
@click.option(
    "--fail-on",
    type=click.Choice(["widen", "prompt"]),
    multiple=True,
    help="Exit with 1 if the policy widens or, with `prompt`, also if a prompt changes.",
)
@click.option("--no-prompts", is_flag=True, help="Name the prompts that change, without the text.")
@click.option("--replay", is_flag=True, help="Say which logged calls would be judged differently.")
@click.option(
    "--log",
    "logs",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="Replay this output of `audit --format json`, not the log here; repeat it for more.",
)
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text")
def command(
    files: tuple[Path, ...],
    base: str | None,
    fail_on: tuple[str, ...],
    no_prompts: bool,
    replay: bool,
    logs: tuple[Path, ...],
    form: str,
) -> None:
    """Show the change in power between two policies or plans."""
    if len(files) != 2 if base is None else len(files) > 1:
        raise click.UsageError("name two files, or one file and --base REV")
    file = files[-1] if files else DEFAULT_POLICY
    old = _plan_in(files[0]) if base is None else _plan_at(base, file)
    if old and base and not file.exists():
        new, changes = None, [deletion(old, file.as_posix())]
    else:
        changes = diff_plans(old, new := _plan_in(file), prompts=not no_prompts)
    if replay or logs:
        from obagent.cli.replay import print_with_replay

        print_with_replay(changes, (old, new), files or [file], logs, form)
    elif form == "text":
        click.echo(render_changes(changes), nl=False)
    else:
        render = render_json if form == "json" else render_markdown
        click.echo(render(changes).encode(), nl=False)
    failing = {"widen", *fail_on} if fail_on else set()
    sys.exit(1 if any(change.effect in failing for change in changes) else 0)


def _plan_in(file: Path) -> Plan:
    if not file.exists():
        raise click.UsageError(f"there is no file {quoted(str(file))}")
    return plan_of(file)


def _plan_at(revision: str, file: Path) -> Plan | None:
    from obagent.source.git import GitRevision

    reader = GitRevision.of(file, revision)
    try:
        return plan_of(file, reader) if reader.exists(file) else None
    except BrokenEnvironment:
        raise
    except Refusal as refusal:
        note = Related(f"this is in the revision `{revision}`, not in the work tree")
        noted = (replace(found, related=(*found.related, note)) for found in refusal.diagnostics)
        raise Refusal(*noted) from None
