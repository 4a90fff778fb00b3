"""What else in a DSH home is at odds with obagent."""

from collections.abc import Iterator
from pathlib import Path

from obagent.diagnostics import Diagnostic, Position
from obagent.diagnostics.wording import listed
from obagent.hosts.dsh import rows
from obagent.hosts.dsh.home import PATCH_FILE, Home
from obagent.hosts.dsh.patch_file import PatchFile
from obagent.hosts.dsh.rows import Row
from obagent.source.reader import display_name, read_source
from obagent.source.yaml import parse_yaml

# The plugins whose tools and commands obagent takes over, each with the id of its main row.
PREDECESSORS = {"dsh-ob-agent": "dsh-ob-agent", "dsh-rolehub-bridge": "rolehub-bridge"}


def conflicts(home: Home, patch: PatchFile) -> list[Diagnostic]:
    """Look through the home's own `patch` and each profile."""
    found = patch.second_loops()
    everywhere = _enabled_predecessors(patch.rows)
    found += (_predecessor(home, name, None, Position(patch.name)) for name in everywhere)
    for profile in home.profiles():
        own = PatchFile(profile / PATCH_FILE)
        enabled = _enabled_predecessors([*_bundle_rows(profile), *own.rows, *patch.rows])
        at = Position(display_name(profile / "package.json"))
        found += (_predecessor(home, n, profile.name, at) for n in enabled if n not in everywhere)
        found += [*own.second_loops(), *_overridden_services(own, patch)]
    return found


def _bundle_rows(profile: Path) -> list[Row]:
    bundles = parse_yaml(read_source(profile / "package.json")).find("dsh", "profile", "bundles")
    listed_there = [item.data for item in bundles.items] if bundles else []
    return [
        {"insert": [{"id": id, "name": package}]}
        for package, id in PREDECESSORS.items()
        if package in listed_there
    ]


def _enabled_predecessors(patch_rows: list[Row]) -> list[str]:
    enabled = [
        row.get("name") for row in rows.composed(patch_rows) if row.get("disabled") is not True
    ]
    return [package for package in PREDECESSORS if package in enabled]


def _predecessor(home: Home, package: str, profile: str | None, at: Position) -> Diagnostic:
    where = f"in the profile `{profile}`" if profile else "for every profile"
    removal = f"`dsh plugin --profile {profile} remove {package}`, or " if profile else ""
    return Diagnostic(
        code="conflicting-plugin",
        message=f"{package} is enabled {where}, and obagent takes over its tools and commands",
        at=at,
        help=f"turn its settings into a policy with `obagent import --dsh-home {home.name}`; "
        f"then switch it off with {removal}`disabled: true` on its row",
    )


def _overridden_services(own: PatchFile, patch: PatchFile) -> Iterator[Diagnostic]:
    kept = {*rows.loop_services(patch.rows), *rows.OWN_SERVICES}
    if lost := [name for name in rows.loop_services(own.rows) if name not in kept]:
        yield Diagnostic(
            severity="warning",
            code="overridden-inject",
            message=f"obagent's row replaces this `inject`: nothing waits for {listed(lost)}",
            at=next(n.at for n in reversed(own.nodes) if rows.sets_loop_services(n.data)),
            help=f"if every profile has that service, add it to obagent's row in `{patch.name}`",
        )
