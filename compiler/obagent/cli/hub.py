import sys
from collections.abc import Sequence
from pathlib import Path

import click

from obagent.cli.arguments import DEFAULT_POLICY, POLICY_FILE, policy_or_default
from obagent.cli.output import print_json, report, say
from obagent.diagnostics import BrokenEnvironment, Refusal
from obagent.diagnostics.wording import counted, listed, visible
from obagent.edits import pruning
from obagent.pipeline.hubs import grants_of, hubs_of
from obagent.review.roles import (
    inspect_role,
    inspection_data,
    listing_data,
    render_inspection,
    render_listings,
)
from obagent.roles.browsing import Hubs
from obagent.roles.hubs.cache import refresh_catalog
from obagent.roles.hubs.publish import publish
from obagent.roles.hubs.remote import at_once
from obagent.roles.selector import Selector

_policy = click.option(
    "--policy",
    type=POLICY_FILE,
    callback=lambda _, __, path: path or (DEFAULT_POLICY if DEFAULT_POLICY.exists() else None),
    help="The policy whose hubs to use.  [default: policy.yml]",
)
_only = click.option("--hub", "names", metavar="NAME", multiple=True, help="Only this hub.")
_format = click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")


def _selector(_: click.Context, __: click.Parameter, text: str) -> Selector:
    if not (role := Selector.parse(text)).is_well_formed:
        raise click.BadParameter("write HUB/NAME or NAME, with @VERSION if you like")
    return role


_role = click.argument("role", callback=_selector)


@click.group("hub")
def command() -> None:
    """Find, inspect and add RoleHub roles."""


@command.command("list")
@_only
@_policy
@_format
def list_roles(names: tuple[str, ...], policy: Path | None, form: str) -> None:
    """List the roles of every hub."""
    _show(hubs_of(policy), names, (), form)


@command.command()
@click.argument("words", nargs=-1, required=True)
@_only
@_policy
@_format
def search(words: tuple[str, ...], names: tuple[str, ...], policy: Path | None, form: str) -> None:
    """Find roles by hub, name, tag, description or capability. Every word must occur."""
    _show(hubs_of(policy), names, " ".join(words).split(), form)


@command.command()
@_role
@click.option("--prompt", is_flag=True, help="Print the role's prompt too.")
@_policy
@_format
def inspect(role: Selector, prompt: bool, policy: Path | None, form: str) -> None:
    """Show a role's trust and digests, and what the policy would grant it."""
    grants = grants_of(policy)
    hubs = Hubs(grants.policy, policy)
    found = inspect_role(hubs, grants, role)
    report(hubs.warnings)
    if form == "json":
        print_json(inspection_data(found))
    else:
        click.echo(render_inspection(found, prompt=prompt), nl=False)


@command.command()
@_only
@_policy
def refresh(names: tuple[str, ...], policy: Path | None) -> None:
    """Fetch the catalogs, and keep them for browsing while a hub is down. No pin moves."""
    served = [hub for hub in hubs_of(policy).named(names) if not hub.path]
    results = at_once("Reading catalogs", refresh_catalog, served)
    for hub, catalog in results.items():
        if not isinstance(catalog, Refusal):
            click.echo(f"{hub.name}: {counted(len(catalog), 'role')}")
    _fail([result for result in results.values() if isinstance(result, Refusal)])


@command.command()
@_role
@click.option("--id", metavar="ID", help="The entry's id.  [default: the role's name]")
@click.option("--when", metavar="TEXT", help="Let the main agent start it, and tell it when.")
@click.option("--approve", metavar="CAPABILITY", multiple=True, help="Approve this in advance.")
@_policy
def add(
    role: Selector, id: str | None, when: str | None, approve: tuple[str, ...], policy: Path | None
) -> None:
    """Add a role to the policy, and compile it. If that fails, nothing changes."""
    from obagent.edits.adding import add_role

    path = policy_or_default(policy)
    id = id or role.name.replace("-", "_")
    approved = [name.strip() for names in approve for name in names.split(",")]
    done = add_role(path, id, role, when, approved)
    result, written = done.compiled, done.written
    report(result.diagnostics)
    if not result.plan:
        bad_id = any(found.code == "invalid-name" for found in result.diagnostics)
        hint = " Name the entry with --id." if bad_id else ""
        click.echo(f"\nThe role was not added: {visible(str(path))} is as it was.{hint}", err=True)
        sys.exit(1)
    if (entry := result.plan.entries.get(id)) and (added := entry.role):
        grant = listed(added.granted, most=18) or "no capabilities"
        verb = "Kept" if path not in written else "Added" if done.is_new else "Changed"
        say(f"{verb} `{id}`: {added.hub}/{added.name}@{added.version}, with {grant}")
    if written:
        say(f"Wrote {' and '.join(map(str, written))}")


@command.command()
@click.argument(
    "folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--check", is_flag=True, help="Remove nothing; fail if there is something to remove.")
def prune(folder: Path, check: bool) -> None:
    """Remove the vendored roles and baselines that no policy in the folder uses."""
    unused = pruning.prune(folder, dry_run=check)
    for name in unused:
        say(f"{'Unused:' if check else 'Removed'} {name}")
    if not unused:
        say("Nothing to prune")
    sys.exit(1 if check and unused else 0)


@command.command()
@click.argument("name", metavar="HUB")
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--url", required=True, help="The https:// address that will serve that folder.")
@_policy
def pack(name: str, output: Path, url: str, policy: Path | None) -> None:
    """Write a `path` hub as a catalog and archives, for any HTTPS server to serve."""
    [hub] = hubs_of(policy_or_default(policy)).named([name])
    if not hub.path:
        raise click.UsageError(f"`{name}` is served already; name a hub that has a `path`")
    count, keys = publish(hub, output, url)
    say(f"Wrote {counted(count, 'role')} to {output}. To use them:")
    click.echo(f"\nhubs:\n  {name}:")
    for key, value in keys.items():
        say(f"    {key}: {value}")


def _show(hubs: Hubs, names: Sequence[str], words: Sequence[str], form: str) -> None:
    listings, failures = hubs.listings(names)
    found = [listing for listing in listings if listing.matches(words)]
    if form == "json":
        print_json({"roles": [*map(listing_data, found)]})
    elif found or not failures:
        click.echo(render_listings(found) or "No roles found\n", nl=False)
    report(hubs.warnings)
    _fail(failures)


def _fail(failures: Sequence[Refusal]) -> None:
    if failures:
        broken = any(isinstance(failure, BrokenEnvironment) for failure in failures)
        diagnostics = (found for failure in failures for found in failure.diagnostics)
        raise (BrokenEnvironment if broken else Refusal)(*diagnostics)
