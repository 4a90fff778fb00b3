"""OpenCode's opencode.json: rules for every agent, and agents of its own."""

import os
import re
from pathlib import Path

from obagent.diagnostics import Refusal
from obagent.edits.importers.agent_files import read_agent
from obagent.edits.importers.draft import OPENCODE, Draft
from obagent.edits.importers.front_matter import Field, value_of
from obagent.edits.importers.rules import opencode
from obagent.edits.importers.rules.shapes import check_characters, members, section, wrong
from obagent.plan.names import GROUPS, HOST_CHILDREN, MAIN
from obagent.plan.record import Names
from obagent.source.node import Node
from obagent.source.reader import read_source

_OWN_CHILDREN = (GROUPS[HOST_CHILDREN],)
_BUILT_IN: dict[str, Names] = {"general": ("general", *_OWN_CHILDREN), "explore": _OWN_CHILDREN}


def read_opencode_settings(root: Node, path: Path, draft: Draft) -> None:
    check_characters(root)
    draft.servers += [re.sub(r"[^\w-]", "_", name) for name in section(root, "mcp")]
    opencode.read_permissions(_entries(root), (), draft)
    for key in ("permissions", "agents"):
        if key in root.fields:
            message = f"`{key}` is left out: import reads `{key[:-1]}`, as OpenCode 1 does"
            draft.lose(root.fields[key].key_at, message)
    main = root.data.get("default_agent", "build")
    for name, node in (section(root, "mode") | section(root, "agent")).items():
        stated, fields = _entries(node), members(node)
        if name == main or name in _BUILT_IN:
            opencode.read_permissions(stated, _BUILT_IN.get(name, (MAIN,)), draft)
            for key in fields.keys() & {"prompt", "disable", "model", "steps"}:
                draft.lose(fields[key].key_at, f"`{name}` is not an entry, so `{key}` is left out")
        elif name in ("build", "plan", "title", "summary", "compaction") or node.key_at in {
            mode.key_at for mode in section(root, "mode").values()
        }:
            draft.lose(node.key_at, f"`{name}` is left out: it is no subagent")
        else:
            listed = [Field(key, value_of(each), each.key_at) for key, each in fields.items()]
            others = [field for field in listed if field.key != "prompt"]
            prompt = _prompt(fields["prompt"], path, draft) if "prompt" in fields else ""
            read_agent(others, prompt, name, node.key_at, OPENCODE, draft, partial=True)


def _entries(node: Node) -> list[opencode.Entry]:
    members(node)
    try:
        return opencode.entries(node.data, lambda *path: node.nearest(*path).key_at)
    except opencode.Wrong as error:
        raise wrong(node.nearest(*error.path), error.wanted) from None


def _prompt(node: Node, config: Path, draft: Draft) -> str:
    if not isinstance(node.data, str):
        raise wrong(node, "text in double quotes")
    folder = Path(os.path.realpath(config.absolute().parent))
    project = folder.parent if folder.name == ".opencode" else folder

    def content(found: re.Match[str]) -> str:
        path = Path(os.path.realpath(folder / found[1]))
        # The text goes into a file that is committed.
        if found[1].startswith("~") or not path.is_relative_to(project):
            draft.lose(
                node.at, f"`{found[1]}` is left out of the prompt: it is outside the project"
            )
            return ""
        try:
            return read_source(path).with_line_feeds().text.strip()
        except Refusal as refusal:
            draft.lose_to(refusal.diagnostics[-1], node.at, f"`{found[1]}`")
            return ""

    return re.sub(r"\{file:([^}\0]+)\}", content, node.data)
