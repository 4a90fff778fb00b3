"""Reads a policy and all that it names: baselines, prompt files and inventories."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import convert

from obagent.build.files import Place, place_of
from obagent.build.options import Options, Vendoring
from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal
from obagent.diagnostics.wording import did_you_mean, listed
from obagent.policy.builtin import FOLDER, PREFIX, shipped
from obagent.policy.inventory import Inventory, built_in_inventory
from obagent.policy.layers import Layer, stack
from obagent.policy.migration import Migration, migrate
from obagent.policy.validation import validate_policy
from obagent.source.node import KeyPath, Node
from obagent.source.reader import WORK_TREE
from obagent.source.schema import validate
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

MAX_LAYERS = 64
MAX_PROMPT_BYTES = 128_000_000  # In all of a policy's prompt files.


class Loader:
    """Loads one policy. Its lists gather what the files gave besides their layers."""

    def __init__(self, path: Path, options: Options) -> None:
        self.options = options
        self.top = place_of(path, options.reader)
        self.diagnostics: list[Diagnostic] = []
        self.damaged: set[KeyPath] = set()
        self.inventories: list[Inventory] = []
        self.vendoring: list[Vendoring] = []
        self.migrations: dict[Path, Migration] = {}
        self.files: set[Path] = {self.top.file}
        self._layers: dict[Path, Layer | None] = {}  # None while a file is being loaded.
        self._prompts: dict[Path, Source] = {}
        self._prompt_bytes = 0

    def load(self) -> Layer:
        """Raise `Refusal` where a layer can't be read at all, as nothing else could be judged."""
        return self.layer(self.top, self.top.read(), "")

    def layer(self, place: Place, source: Source, name: str, commit: str | None = None) -> Layer:
        self._layers[place.file] = None
        checked = validate_policy(parse_yaml(source, duplicates=self.diagnostics))
        self.diagnostics += checked.diagnostics
        self.damaged |= checked.damaged
        extends = checked.root.find("extends")
        baselines = (
            [self._baseline(place, item, name, commit) for item in extends.items] if extends else []
        )
        inherited = {id for each in baselines for id in each.stated.data.get("entries", ())}
        migration = self.migrations[place.file] = migrate(checked.root, inherited)
        self.diagnostics += filter(None, [migration.warning])
        self._read_host(place, migration.root)
        layer = self._layers[place.file] = stack(
            name, self._with_files(place, migration.root), baselines, commit
        )
        return layer

    def _baseline(self, parent: Place, item: Node, parent_name: str, commit: str | None) -> Layer:
        if item.text is None:
            from obagent.build.git_baselines import git_baseline

            return git_baseline(self, item)
        if item.data.startswith(PREFIX):
            place, name, commit = _shipped_baseline(item), item.data, None
        else:
            place = parent.follow(item)
            name = self._name(place, parent, parent_name)
        return self.extend(place, item, name, commit)

    def _name(self, place: Place, parent: Place, parent_name: str) -> str:
        """Name a baseline in the plan the same on every machine."""
        if place.boundary == self.top.boundary:
            return Path(os.path.relpath(place.file, self.top.file.parent)).as_posix()
        origin = parent_name.rpartition("#")[0]
        return f"{origin}#{place.file.relative_to(parent.boundary).as_posix()}"

    def extend(self, place: Place, item: Node, name: str, commit: str | None) -> Layer:
        if layer := self._layers.get(place.file):
            return layer
        if place.file in self._layers or len(self._layers) > MAX_LAYERS:
            cycle = place.file in self._layers
            raise Refusal(
                Diagnostic(
                    code="limit-exceeded",
                    message="these baselines extend each other in a cycle"
                    if cycle
                    else f"a policy has at most {MAX_LAYERS} baselines",
                    at=item.at,
                    help="remove this one",
                )
            )
        self.files.add(place.file)
        source = place.read(item)
        if name.startswith(PREFIX):
            source = Source(name, source.text)
        return self.layer(place, source, name, commit)

    @contextmanager
    def _reporting(self, *path: str) -> Iterator[None]:
        """Note what can't be read, and go on without it."""
        try:
            yield
        except Refusal as refusal:
            if isinstance(refusal, BrokenEnvironment) or self._prompt_bytes > MAX_PROMPT_BYTES:
                raise
            self.diagnostics += refusal.diagnostics
            self.damaged.add(path[:2])

    def _read_host(self, place: Place, root: Node) -> None:
        if tools := root.find("host", "tools"):
            self.inventories.append(Inventory(frozenset(tools.data)))
        if not (name := root.find("host", "inventory")):
            return
        if name.data in shipped("inventories"):
            self.inventories.append(built_in_inventory(name.data))
            return
        with self._reporting("host"):
            file = place.follow(name)
            self.files.add(file.file)
            scanned = parse_yaml(file.read(name))
            if mistakes := validate(scanned, "inventory"):
                raise Refusal(*mistakes)
            self.inventories.append(convert(scanned.data, Inventory))

    def _with_files(self, place: Place, root: Node) -> Node:
        """Put each prompt file's text, and each hub's real folder, in place of its name."""
        sections = dict(root.fields)
        for section, keys in (
            ("entries", ("when", "persona")),
            ("segments", ("text",)),
            ("hubs", ("path",)),
        ):
            if section not in sections:
                continue
            items = dict(sections[section].fields)
            for name, item in items.items():
                for key in keys:
                    node = item.fields.get(key)
                    if node and (node.text is None or key == "path"):
                        fields = {other: v for other, v in item.fields.items() if other != key}
                        with self._reporting(section, name):
                            follow = self._folder if key == "path" else self._prompt
                            fields = item.fields | {key: follow(place, node)}
                        item = items[name] = item.with_fields(fields)
            sections[section] = sections[section].with_fields(items)
        return root.with_fields(sections)

    def _folder(self, place: Place, name: Node) -> Node:
        return name.with_scalar(str(place.follow(name).file))

    def _prompt(self, place: Place, prompt: Node) -> Node:
        name = prompt.find("file")
        if (name is None) == (prompt.find("text") is None):
            if name is None and self.diagnostics and self.damaged:
                raise Refusal()  # Its `text` or `file` was wrong, and that is reported.
            message = "a prompt needs either `text` or `file`" + (", not both" if name else "")
            help = "remove one of them" if name else "add one of them"
            raise Refusal(
                Diagnostic(code="invalid-value", message=message, at=prompt.key_at, help=help)
            )
        if name is None:
            return prompt
        file = place.follow(name)
        if file.file not in self._prompts:
            self._prompts[file.file] = self._prompt_file(file, name)
        source = self._prompts[file.file]
        text = Node(source.text, source, 0, len(source.text), source.text)
        return prompt.with_fields(prompt.fields | {"text": text})

    def _prompt_file(self, file: Place, name: Node) -> Source:
        self.files.add(file.file)
        source = file.read(name)
        self._prompt_bytes += len(source.text)
        if self._prompt_bytes > MAX_PROMPT_BYTES:
            message = f"the prompt files of this policy pass {MAX_PROMPT_BYTES:,} characters here"
            raise Refusal(
                Diagnostic(code="limit-exceeded", message=message, at=name.at, help="split it")
            )
        if "\0" in source.text:
            at, help = source.position(source.text.index("\0")), "save it as UTF-8, not UTF-16"
            raise Refusal(
                Diagnostic(code="not-utf8", message="this file is not text", at=at, help=help)
            )
        return Source(source.name, source.text.replace("\r\n", "\n").replace("\r", "\n"))


def _shipped_baseline(item: Node) -> Place:
    files = {PREFIX + name: file for name, file in shipped("baselines").items()}
    if item.data in files:
        return Place(WORK_TREE, files[item.data], FOLDER)
    help = did_you_mean(item.data, files, f"obagent ships {listed(files)}")
    message = f"obagent ships no baseline `{item.data}`"
    raise Refusal(Diagnostic(code="unreadable-file", message=message, at=item.at, help=help))
