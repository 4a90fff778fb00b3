"""Changes what a YAML file says, and as few of its bytes as that takes."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from obagent.diagnostics import Diagnostic, Position, Refusal
from obagent.source.edit.layout import Entry, Span, layout
from obagent.source.edit.matching import align, same
from obagent.source.edit.splices import Additions, Splicer
from obagent.source.text import Source, decode
from obagent.source.yaml import parse_yaml

KeyPath = tuple[str, ...]  # Keys as the old file has them; an item of a list is its index, as text.


def rewrite(
    data: bytes,
    name: str,
    wanted: Any,
    *,
    renamed: Mapping[KeyPath, str] = {},
    keep_tags: bool = False,
) -> bytes:
    """Return `data` changed so that it parses to `wanted`, made of dicts, lists and scalars.

    A new key goes after the key that precedes it in `wanted`. `renamed` gives old keys their new
    names in place. An alias stays while it stands for the right value, and is written out if not.
    """
    source = decode(name, data)
    if same(parse_yaml(source, keep_tags=keep_tags).data, wanted):
        return data
    root = layout(parse_yaml(source, merge_keys=False, keep_tags=keep_tags))
    for text in _drafts(source, root, wanted, renamed):
        with suppress(Refusal):
            if same(parse_yaml(Source(name, text), keep_tags=keep_tags).data, wanted):
                return BOM_UTF8 * data.startswith(BOM_UTF8) + text.encode()
    raise Refusal(
        Diagnostic(
            code="cannot-edit",
            message=f"`{name}` can't be edited without changing what else it says",
            at=Position(name),
            help="it is as it was; write out its anchors and tags, or make the change by hand",
        )
    )


def _drafts(
    source: Source, root: Span, wanted: Any, renamed: Mapping[KeyPath, str]
) -> Iterator[str]:
    """Offer the edit in its neatest form first."""
    for careful in (False, True):
        splicer = Splicer(source, root, careful=careful)
        editor = _Editor(splicer, renamed)
        editor.edit(root, wanted, (), None)
        if careful:
            for span in splicer.borders_a_splice([*editor.text_blocks]):
                splicer.replace(*editor.text_blocks[span], span.data, span.anchor)
        text = splicer.result()
        if splicer.text != source.text:  # The file had no final line end.
            yield text.removesuffix(splicer.newline)
        yield text


class _Editor:
    """Walks the file in its own order, so that it knows what each anchor has come to mean."""

    def __init__(self, splicer: Splicer, renamed: Mapping[KeyPath, str]) -> None:
        self.splicer = splicer
        self.renamed = renamed
        self.anchors: dict[str, Any] = {}
        self.text_blocks: dict[Span, tuple[Span, Entry]] = {}  # Those that stay as they are.

    def edit(
        self, span: Span, wanted: Any, path: KeyPath, place: tuple[Span, Entry] | None
    ) -> None:
        if span.kind == "alias":
            if span.anchor not in self.anchors or not same(self.anchors[span.anchor], wanted):
                self.replace(span, wanted, place)
            return
        if span.kind == "leaf":
            stays = same(span.data, wanted)
            if stays and span.block_text and place:
                self.text_blocks[span] = place
        else:
            stays = type(span.data) is type(wanted) and self.edit_entries(span, wanted, path, place)
        if not stays:
            self.replace(span, wanted, place)
        elif span.anchor:
            self.anchors[span.anchor] = wanted

    def edit_entries(
        self, span: Span, wanted: Any, path: KeyPath, place: tuple[Span, Entry] | None
    ) -> bool:
        """Change a map or a list entry by entry, or say that it must be replaced whole."""
        if not span.entries:
            return not wanted
        kept, inherited = (self.edit_map if span.kind == "map" else self.edit_list)(
            span, wanted, path
        )
        added = _additions(wanted, kept, inherited)
        removed = {*span.entries} - {*kept.values()}
        if not removed and not added:
            return True
        if span.flow and (not kept or span.entries[-1].end == span.end):  # As in `[a: 1]`.
            return False
        if kept or added:
            self.splicer.change(span, removed, added)
        else:
            self.splicer.empty(span, place[1].head if place else None)
        return True

    def edit_map(
        self, span: Span, wanted: dict[str, Any], path: KeyPath
    ) -> tuple[dict[Any, Entry], dict[str, Any]]:
        """Return the entries that stay, by their new keys, and the values that `<<` brings."""
        names = {entry: self.renamed.get((*path, entry.name), entry.name) for entry in span.entries}
        owners = {name: entry for entry, name in names.items()}
        owners |= {name: entry for entry, name in names.items() if name == entry.name}
        kept: dict[Any, Entry] = {}
        inherited: dict[str, Any] = {}
        for entry, name in names.items():
            if entry.merges:
                with suppress(KeyError, TypeError, ValueError):  # Its anchor is gone, or no map.
                    merged = _merged(self.meaning(entry.value))
                    if merged.keys() <= wanted.keys() and "<<" not in wanted:
                        kept[None], inherited = entry, merged
                        continue
            elif name in wanted and owners[name] is entry and entry.key:
                if name != entry.name or self.is_stale(entry.key):
                    self.splicer.put(
                        entry.key.start, entry.key.end, self.splicer.inline(name, entry.key)
                    )
                    self.forget(entry.key)
                elif entry.key.kind == "leaf":
                    self.meaning(entry.key)
                if entry.head is not None or wanted[name] is None:
                    self.edit(entry.value, wanted[name], (*path, entry.name), (span, entry))
                    kept[name] = entry
                    continue
            elif name != entry.name and not span.flow:  # It lives on in the key that has its name.
                self.splicer.keep_comments(entry)
            self.forget(entry.value, entry.key)
        return kept, inherited

    def edit_list(
        self, span: Span, wanted: list[Any], path: KeyPath
    ) -> tuple[dict[Any, Entry], dict[str, Any]]:
        places = align(span.data, wanted)
        for index, entry in enumerate(span.entries):
            if index in places:
                self.edit(entry.value, wanted[places[index]], (*path, entry.name), (span, entry))
            else:
                self.forget(entry.value)
        return {new: span.entries[old] for old, new in places.items()}, {}

    def replace(self, span: Span, wanted: Any, place: tuple[Span, Entry] | None) -> None:
        self.forget(span)
        self.splicer.discard_within(span)
        if place is None:
            self.splicer.replace_root(span, wanted)
            return
        keeps_anchor = span.kind != "alias" and not isinstance(wanted, dict | list)
        self.splicer.replace(*place, wanted, span.anchor if keeps_anchor else None)
        if keeps_anchor and span.anchor:
            self.anchors[span.anchor] = wanted

    def meaning(self, span: Span) -> Any:
        """Return what a value that is left alone now stands for."""
        if span.kind == "alias":
            return self.anchors[str(span.anchor)]
        value = span.data
        if span.kind == "list":
            value = [self.meaning(entry.value) for entry in span.entries]
        elif span.kind == "map":
            value = {entry.name: self.meaning(entry.value) for entry in span.entries}
            if any(entry.merges for entry in span.entries):
                value = _merged(value.pop("<<")) | value
        if span.anchor:
            self.anchors[span.anchor] = value
        return value

    def is_stale(self, key: Span) -> bool:
        return key.kind == "alias" and not same(self.anchors.get(str(key.anchor)), key.data)

    def forget(self, *gone: Span | None) -> None:
        for span in (inner for outer in gone if outer for inner in outer.walk()):
            self.text_blocks.pop(span, None)
            if span.anchor and span.kind != "alias":
                self.anchors.pop(span.anchor, None)


def _merged(value: Any) -> dict[str, Any]:
    parts = value if isinstance(value, list) else [value]
    return {key: item for part in reversed(parts) for key, item in dict.items(part)}


def _additions(wanted: Any, kept: dict[Any, Entry], inherited: dict[str, Any]) -> Additions:
    added: Additions = {}
    before = kept.get(None)
    for key, value in wanted.items() if isinstance(wanted, dict) else enumerate(wanted):
        if key in kept:
            before = kept[key]
        elif isinstance(wanted, list):
            added.setdefault(before, []).append(value)
        elif key not in inherited or not same(inherited[key], value):
            added.setdefault(before, {})[key] = value
    return added
