"""Reads a policy and its baselines into layers."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from obagent.diagnostics import Diagnostic, refusal
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.pipeline.files import Place, place_of
from obagent.pipeline.named_files import NamedFiles
from obagent.pipeline.options import Options
from obagent.plan.record import Names, names
from obagent.policy.builtin import FOLDER, PREFIX, shipped
from obagent.policy.layers import Layer, stack
from obagent.policy.migration import Migration, migrate
from obagent.policy.model import Policy
from obagent.policy.validation import validate_policy
from obagent.source.node import KeyPath, Node
from obagent.source.reader import WORK_TREE
from obagent.source.text import Source
from obagent.source.write import Vendoring
from obagent.source.yaml import parse_yaml

if TYPE_CHECKING:
    from obagent.pipeline.git_baselines import GitBaseline

MAX_BASELINES = 64


class Loader:
    """Loads one policy, and gathers what its files gave besides their layers."""

    def __init__(self, path: Path, options: Options) -> None:
        self.options = options
        self.top = place_of(path, options.reader)
        self.named = NamedFiles()
        self.diagnostics: list[Diagnostic] = self.named.diagnostics
        self.damaged: set[KeyPath] = set()
        self.vendoring: list[Vendoring] = []
        self.migrations: dict[Path, Migration] = {}
        self.git_baselines: dict[object, GitBaseline] = {}
        self.files: set[Path] = set()
        self._layers: dict[Path, Layer | None] = {}  # None while a file is being loaded.

    def load(self) -> Layer:
        """Raise `Refusal` where a layer can't be read at all, as nothing else could be judged."""
        layer = self._layer(self.top, self.top.read(), "", None)
        self.files |= {*self._layers, *self.named.sources}
        return layer

    def sources(self, policy: Policy) -> Names:
        """Name the project's files that the policy is made of, from its own folder."""
        hubs = (Path(hub.path) for hub in policy.hubs.values() if hub.path)
        files = {*self._layers, *self.named.sources, *hubs} - {
            self.top.file,
            *self.top.file.parents,
        }
        own = (file for file in files if file.is_relative_to(self.top.boundary))
        found = (
            os.path.relpath(file, self.top.file.parent).replace(os.sep, "/")
            for file in own
            if not file.is_relative_to(FOLDER)
        )
        return names(name for name in found if not name.startswith(".obagent/"))

    def _layer(self, place: Place, source: Source, name: str, commit: str | None) -> Layer:
        self._layers[place.file] = None
        file = validate_policy(parse_yaml(source, duplicates=self.diagnostics))
        self.diagnostics += file.diagnostics
        self.damaged |= file.damaged
        extends = file.root.nearest("extends").items
        baselines = [self._baseline(place, item, name, commit) for item in extends]
        inherited = {id for each in baselines for id in each.stated.data.get("entries", ())}
        migration = self.migrations[place.file] = migrate(file.root, inherited)
        self.diagnostics += filter(None, [migration.warning])
        inventory = self.named.inventory(place, migration.root)
        root = self.named.filled_in(place, replace(file, root=migration.root))
        layer = self._layers[place.file] = stack(name, root, commit, inventory, baselines)
        return layer

    def _baseline(self, parent: Place, item: Node, parent_name: str, commit: str | None) -> Layer:
        """Load an item of `extends`, under a name that is the same on every machine."""
        if item.text is None:
            found = self._from_git(item, parent_name)
            place, commit = found.place, found.commit
            name = f"{found.origin.git}#{found.origin.file}"
        elif item.data.startswith(PREFIX):
            place, name, commit = _shipped_baseline(item), item.data, None
        elif (place := parent.follow(item)).boundary == self.top.boundary:
            name = Path(os.path.relpath(place.file, self.top.file.parent)).as_posix()
        else:
            repository = parent_name.rpartition("#")[0]
            name = f"{repository}#{place.file.relative_to(place.boundary).as_posix()}"

        if layer := self._layers.get(place.file):
            return layer
        if place.file in self._layers:
            message = "these baselines extend each other in a cycle"
            raise refusal("limit-exceeded", message, item.at, "remove this one")
        if len(self._layers) > MAX_BASELINES:
            message = f"a policy has at most {MAX_BASELINES} baselines"
            raise refusal("limit-exceeded", message, item.at, "merge some of them")
        source = place.read(item)
        shown = name if name.startswith(PREFIX) else source.name
        return self._layer(place, Source(shown, source.text), name, commit)

    def _from_git(self, item: Node, parent_name: str) -> "GitBaseline":
        from obagent.pipeline.git_baselines import git_baseline, origin_of

        key = origin_of(item, parent_name)
        if key not in self.git_baselines:
            found = self.git_baselines[key] = git_baseline(key, item, self.top, self.options)
            if found.vendoring:
                self.vendoring.append(found.vendoring)
                # A hub's folder in it is read before it is on disk.
                self.options = replace(self.options, reader=found.place.reader)
        return self.git_baselines[key]


def _shipped_baseline(item: Node) -> Place:
    files = {PREFIX + name: file for name, file in shipped("baselines").items()}
    if item.data in files:
        return Place(WORK_TREE, files[item.data], FOLDER)
    help = did_you_mean(item.data, files, f"obagent ships {listed(files)}")
    raise refusal("unreadable-file", f"obagent ships no baseline `{item.data}`", item.at, help)
