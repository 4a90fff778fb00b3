"""What an agent file says about tools, in a plan's names. Where it is unclear, it grants less."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import OSA

from obagent.diagnostics import Position
from obagent.edits.importers import hooks
from obagent.edits.importers.draft import OPENCODE, Draft, Request, Rule, every
from obagent.edits.importers.front_matter import Field
from obagent.edits.importers.rules import claude, opencode
from obagent.edits.importers.rules.wildcards import Untranslatable
from obagent.edits.importers.tool_lists import Item, parse_list
from obagent.edits.importers.tool_names import given, is_copilots, withheld, withheld_by
from obagent.plan.model import Verb

_LOOKING = frozenset({"read", "read_image", "glob", "grep", "web_fetch", "web_search"})
_DENYING = re.compile("dis|den[yi]|block|exclu|forbid|ban|^no")
_ASKING_MODES = ("default", "manual", "acceptEdits", "auto")
# Keys that can hold an agent back in a way that no list of tools can, with the values that don't.
_RESTRAINTS: dict[str, tuple[str, ...]] = {
    "permissionmode": (*_ASKING_MODES, "bypassPermissions"),
    "isolation": (),
    "readonly": ("false",),
}
_PERMISSIONS = ("permission", "permissions")


def is_about_tools(key: str) -> bool:
    return _lists_tools(key) or _squeezed(key) in (*_RESTRAINTS, *_PERMISSIONS, "hooks")


def _squeezed(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


def _lists_tools(key: str) -> bool:
    word = _squeezed(key)
    if " " in key.strip() and not word.startswith(("allow", "disallow")):
        return False  # It is prose.
    typo = any(OSA.distance(word, right) <= 1 for right in ("tools", "disallowedtools"))
    return typo or word.startswith("tools") or word.endswith(("tool", "tools"))


def is_opencodes(field: Field) -> bool:
    switches = field.key == "tools" and isinstance(field.value, dict)
    return switches or _squeezed(field.key) in _PERMISSIONS


def names_copilots_tools(fields: Sequence[Field]) -> bool:
    lists = (_items(field) for field in fields if field.key == "tools")
    return any(is_copilots(item.name) for items in lists for item in items or ())


def read_request(fields: Sequence[Field], at: Position, draft: Draft) -> Request:
    """Each field narrows what the others leave."""
    request = Request(at, None)
    for part in _parts(fields, draft):
        request &= part
    return request


def _parts(fields: Sequence[Field], draft: Draft) -> Iterator[Request]:
    if theirs := [field for field in fields if is_opencodes(field)]:
        yield _of_opencode(theirs, draft)
    for field in fields:
        word = _squeezed(field.key)
        if is_opencodes(field):
            continue
        if _lists_tools(field.key):
            yield _of_list(field, draft)
        elif word == "hooks" and field.value:
            yield _of_hooks(field, draft)
        elif word in _RESTRAINTS and field.value not in (None, *_RESTRAINTS[word]):
            message = f"a policy can't hold an agent to this `{field.key}`, so it may only read"
            draft.lose(field.at, message, "give the entry more `capabilities` if that is safe")
            yield Request(field.at, _LOOKING)
        elif word == "permissionmode" and field.value in _ASKING_MODES:
            yield Request(field.at, None, asked=True)


def _nothing(field: Field, what: str, help: str, draft: Draft) -> Request:
    draft.lose(field.at, f"`{field.key}` is not {what}, so the agent gets no tools", help)
    return Request(field.at, frozenset())


def _of_opencode(fields: Sequence[Field], draft: Draft) -> Request:
    values, last = {field.key: field for field in fields}, fields[-1]
    settings = {key: field.value for key, field in values.items()}
    try:
        if len(values) < len(fields) or not values.keys() <= {"tools", "permission"}:
            raise opencode.Wrong((last.key,), "")
        entries = opencode.entries(settings, lambda key, *_: values[str(key)].at)
    except opencode.Wrong as wrong:
        help = "write it like `permission: {edit: deny, bash: {'git *': allow}}`"
        return _nothing(values[str(wrong.path[0])], f"what {OPENCODE.title} reads", help, draft)
    return opencode.request(entries, last.at, draft)


def _items(field: Field) -> list[Item] | None:
    texts = field.value if isinstance(field.value, list) else [field.value or ""]
    if not field.tidy or not all(isinstance(text, str) for text in texts):
        return None
    lists = [parse_list(text) for text in texts]
    return None if None in lists else [item for items in lists for item in items or ()]


def _of_list(field: Field, draft: Draft) -> Request:
    denies, items = bool(_DENYING.search(_squeezed(field.key))), _items(field)
    right = "disallowedTools" if denies else "tools"
    if field.key != right:
        message = f"`{field.key}` is no key of an agent file; it is read as `{right}`"
        draft.lose(field.at, message, f"rename it to `{right}`")
    if items is None or (field.value is None and not denies):
        return _nothing(field, "a list of names", f"write it like `{right}: Read, Grep`", draft)
    if items == [Item("*")] or (denies and Item("*") in items):
        return Request(field.at, frozenset() if denies else None)
    return (_denied if denies else _granted)(items, field.at, draft)


def _granted(items: Sequence[Item], at: Position, draft: Draft) -> Request:
    tools = {tool for item in items if item.argument is None for tool in given(item.name)}
    whole, parts = {*tools}, dict[Verb, list[str]]()
    for item in items:
        if item.argument is not None and not whole.issuperset(gives := given(item.name)):
            try:
                verb, patterns = claude.opening(item)
            except Untranslatable as why:
                help = "add the tool's capability to the entry, with `only` for its limits"
                draft.lose(at, f"`{item}` grants nothing: {why}", help)
            else:
                tools.update(gives)
                parts.setdefault(verb, []).extend(patterns)
    if unknown := [str(item) for item in items if not given(item.name)]:
        draft.lose(at, f"a policy has no tool for children like {every(unknown, 'or')}")
    rules = (Rule(verb, ("*",), at, except_=(*patterns,)) for verb, patterns in parts.items())
    return Request(at, frozenset(tools), rules=(*rules,))


def _denied(items: Sequence[Item], at: Position, draft: Draft) -> Request:
    tools: set[str] = set()
    rules: list[Rule] = []
    named: list[str] = []
    for item in items:
        try:
            part = claude.closing(item, at)
        except Untranslatable as why:
            draft.lose(at, f"`{item}` takes all of `{item.name}` away: {why}")
            part = None
        if part and part.kind != "tools":
            rules.append(part)
            continue
        for name in item.name.split("|"):
            tools |= _as_meant(name, at, draft)
            if "*" in name.rstrip("*") and not name.startswith("mcp__"):  # As in `*delete*`.
                named += max(name.split("*"), key=len).split()
    kept = any(item.argument is not None for item in items) and bool(rules)
    guarded = (*(f"(?i){re.escape(text)}" for text in named),)
    return Request(at, None, frozenset(tools), rules=(*rules,), guarded=guarded, softened=kept)


def _as_meant(name: str, at: Position, draft: Draft) -> set[str]:
    """A typo in a denial would grant the tool."""
    if (tools := withheld(name)) is not None or "*" in name:
        return tools or set()
    for known, others in withheld_by().items():
        if OSA.distance(name.lower(), known.lower()) == 1:
            draft.lose(at, f"`{name}` is no tool; it is read as a denial of `{known}`")
            return {*others}
    draft.lose(at, f"`{name}` is no known tool, so its denial takes nothing away")
    return set()


def _of_hooks(field: Field, draft: Draft) -> Request:
    """A hook that runs before a tool may refuse the call, and nothing would here."""
    matchers = hooks.matchers(field.value)
    found = [hooks.guarded(matcher) for matcher in matchers]
    message = "an entry runs no hooks"
    if matchers:
        what = "every tool" if None in found else every(dict.fromkeys(matchers))
        message += f", so the agent loses what they guard: {what}"
    draft.lose(field.at, message)
    if None in found:
        return Request(field.at, frozenset())
    tools = frozenset[str]().union(*(each[0] for each in found if each))
    return Request(
        field.at, None, tools, guarded=tuple(e for each in found if each for e in each[1])
    )
