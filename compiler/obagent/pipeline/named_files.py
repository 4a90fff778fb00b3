"""Reads what a policy file names besides its baselines: prompts, an inventory, hub folders."""

from pathlib import Path

from msgspec import convert

from obagent.diagnostics import Diagnostic, Refusal, refusal
from obagent.pipeline.files import Place
from obagent.policy.inventory import Inventory, united, vocabulary
from obagent.policy.validation import Validated
from obagent.source.node import Node
from obagent.source.schema import validate
from obagent.source.text import Source
from obagent.source.yaml import parse_yaml

MAX_PROMPT_CHARACTERS = 128_000_000  # In all of a policy's prompt files.
_NAMING_KEYS = {"entries": ("when", "persona"), "segments": ("text",), "hubs": ("path",)}


class NamedFiles:
    """Serves all the layers of one policy. What can't be read is reported and left as it is."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.sources: dict[Path, Source] = {}
        self._characters = 0

    def inventory(self, place: Place, root: Node) -> Inventory:
        inventories = [Inventory(frozenset(root.data.get("host", {}).get("tools", ())))]
        if (name := root.find("host", "inventory")) and name.data != vocabulary().inventory:
            try:
                inventories.append(self._inventory(place, name))
            except Refusal as error:
                self.diagnostics += error.diagnostics
        return united(inventories)

    def _inventory(self, place: Place, name: Node) -> Inventory:
        scanned = parse_yaml(self._source(place, name))
        if mistakes := validate(scanned, "inventory"):
            raise Refusal(*mistakes)
        return convert(scanned.data, Inventory)

    def filled_in(self, place: Place, file: Validated) -> Node:
        """Put each prompt file's text under `text`, and make each hub's `path` absolute."""
        sections = dict(file.root.fields)
        for section in sections.keys() & _NAMING_KEYS:
            items = dict(sections[section].fields)
            for name, item in items.items():
                for key in _NAMING_KEYS[section]:
                    node = item.fields.get(key)
                    if node and (node.text is None or key == "path"):
                        value = self._value(place, node, (section, name) in file.damaged)
                        item = items[name] = item.with_fields(item.fields | {key: value})
            sections[section] = sections[section].with_fields(items)
        return file.root.with_fields(sections)

    def _value(self, place: Place, node: Node, damaged: bool) -> Node:
        try:
            if node.text is not None:
                return node.with_scalar(str(place.follow(node).file))
            return self._prompt(place, node, damaged)
        except Refusal as error:
            if node.text is not None or self._characters > MAX_PROMPT_CHARACTERS:
                raise  # Going on would read a hub that is out of bounds, or fill the memory.
            self.diagnostics += error.diagnostics
            return node

    def _prompt(self, place: Place, prompt: Node, damaged: bool) -> Node:
        name, text = prompt.find("file"), prompt.find("text")
        if (name and text) or not (name or text or damaged):
            message = "a prompt needs either `text` or `file`" + (", not both" if name else "")
            help = "remove one of them" if name else "add one of them"
            raise refusal("invalid-value", message, prompt.key_at, help)
        if name is None:
            return prompt
        source = self._source(place, name)
        text = Node(source.text, source, 0, len(source.text), source.text)
        return prompt.with_fields(prompt.fields | {"text": text})

    def _source(self, place: Place, name: Node) -> Source:
        named = place.follow(name)
        if named.file not in self.sources:
            source = named.read(name)
            self._characters += len(source.text)
            if self._characters > MAX_PROMPT_CHARACTERS:
                message = f"this policy's files pass {MAX_PROMPT_CHARACTERS:,} characters here"
                raise refusal("limit-exceeded", message, name.at, "split the policy")
            if "\0" in source.text:
                at = source.position(source.text.index("\0"))
                raise refusal("not-utf8", "this file is not text", at, "save it as UTF-8")
            self.sources[named.file] = source.with_line_feeds()
        return self.sources[named.file]
