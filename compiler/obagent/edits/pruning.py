"""Removes the vendored roles and baselines that no policy in a folder uses."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from obagent.diagnostics import Diagnostic, Refusal, has_errors
from obagent.pipeline.git_baselines import VENDORED
from obagent.pipeline.loader import Loader
from obagent.pipeline.options import Options
from obagent.policy.layers import over_defaults
from obagent.policy.model import Policy, typed_policy
from obagent.roles.selector import role_entries
from obagent.roles.vendored.prune import pinning_policies, remove_pins, unused_pins
from obagent.source.lock import locked
from obagent.source.reader import MAX_FILE_BYTES, WORK_TREE, display_name, refuse_links
from obagent.source.text import decode
from obagent.source.yaml import parse_yaml


def prune(folder: Path, *, dry_run: bool) -> list[str]:
    """Name what is unused, and remove it. Disabled entries count as uses."""
    with locked(folder):  # Read the policies after any compile that is writing.
        roles: dict[tuple[str, str], dict[str, set[str]]] = {}
        baselines = _vendored_baselines(folder)
        for path in _policies(folder):
            loader = Loader(path, Options())
            for role in role_entries(_load(loader, path)).values():
                versions = roles.setdefault((role.hub, role.name), {}).setdefault(path.name, set())
                versions.update(filter(None, [role.version]))
            for baseline in loader.git_baselines.values():
                baselines.pop(baseline.origin.folder, None)
        pins = [*unused_pins(folder, roles)]
        if not dry_run:
            remove_pins(folder, pins)
            for path in baselines.values():
                shutil.rmtree(path)
    return [
        *(f"{shelf.hub}/{shelf.name}, pinned for {policy}" for shelf, policy in pins),
        *(f"the baseline {name}" for name in baselines),
    ]


def _vendored_baselines(folder: Path) -> dict[str, Path]:
    found = [pin.parent for pin in sorted((folder.resolve() / VENDORED).glob("*/pin.json"))]
    for path in found:
        refuse_links(path, WORK_TREE)
    return {path.name: path for path in found}


def _load(loader: Loader, path: Path) -> Policy:
    """Raise `Refusal` if a policy is too wrong to tell what it uses."""
    try:
        layer = loader.load()
        if has_errors(loader.diagnostics):
            raise Refusal(*loader.diagnostics)
    except Refusal as refused:
        message = f"nothing is pruned while `{display_name(path)}` can't be read"
        doubt = Diagnostic(code="cannot-prune", message=message, help="fix it first")
        raise Refusal(*refused.diagnostics, doubt) from None
    return typed_policy(over_defaults(layer))


def _policies(folder: Path) -> Iterator[Path]:
    pinning = pinning_policies(folder)
    for path in sorted(folder.iterdir()):
        if path.name in pinning or (path.is_file() and _looks_like_a_policy(path)):
            yield path


def _looks_like_a_policy(path: Path) -> bool:
    data = WORK_TREE.read(path, MAX_FILE_BYTES)
    if b"defaultsRevision" not in data or b'"format": "obagent.plan/' in data:
        return False
    if path.suffix.lower() in (".yml", ".yaml"):
        return True  # Even one that does not parse.
    with suppress(Refusal):
        return "defaultsRevision" in parse_yaml(decode(path.name, data)).fields
    return False
