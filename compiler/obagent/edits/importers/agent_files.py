"""Agents that are Markdown files with front matter, as Claude Code has them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from obagent.diagnostics import Position, Refusal, Related
from obagent.diagnostics.wording import counted
from obagent.edits.importers.agent_tools import is_about_tools, read_request
from obagent.edits.importers.draft import Agent, Draft, literal
from obagent.edits.importers.front_matter import DESCRIPTION, Document, Field, read_document
from obagent.source.reader import display_name, read_source

_SUFFIXES = (".md", ".markdown")

_CARRIED = ("name", DESCRIPTION, "model", "maxTurns")
_COSMETIC = ("color", "background", "experimental")
_NO_COUNTERPART = {
    "skills": "paste what it needs into the prompt file",
    "mcpServers": "set the server up in DSH, and bind its tools under `capabilities`",
    "effort": "set `model: {provider, model, reasoningEffort}` on the entry",
    **dict.fromkeys(("memory", "initialPrompt", "omitClaudeMd", "autoCompactWindow"), ""),
}
_MOST_TURNS = 100_000


def markdown_files(folder: Path, draft: Draft) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        at = Position(display_name(Path(error.filename)))
        draft.lose(at, f"this folder can't be read: {str(error.strerror).lower()}")

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        here = Path(parent)
        # Beside `agents`, these hold Markdown with the same front matter, and no agents.
        others = ("commands", "skills") if here.name == ".claude" or "agents" in folders else ()
        for name in [*folders]:
            at = Position(display_name(here / name))
            if name in others:
                draft.lose(at, f"this folder is skipped: {name} are not agents")
            elif (here / name).is_symlink():
                draft.lose(at, "this link to a folder is not followed", "name it as a PATH")
            elif name not in (".git", ".obagent", "node_modules"):
                continue
            folders.remove(name)
        yield from (here / name for name in names if name.lower().endswith(_SUFFIXES))


def read_agent_file(path: Path, draft: Draft, *, named: bool = True) -> None:
    """`named` is false for a file that was found in a folder, and may be any page."""
    top = Position(display_name(path))
    try:
        source = read_source(path)
        document = read_document(source, _is_key)
    except Refusal as refusal:
        draft.lose_to(refusal.diagnostics[-1], refusal.diagnostics[-1].at, "this file")
        return
    if "\0" in source.text:
        draft.lose(top, "this file is skipped: it is not text", "save it as UTF-8, not UTF-16")
    elif path.name == "SKILL.md":
        draft.lose(top, "this file is skipped: it is a skill, not an agent")
    elif document is None:
        help = "an agent file has `---` on its first line, then its fields, then `---` again"
        draft.lose(top, "this file is skipped: it has no front matter", help)
    elif not named and not _says_it_is_an_agent(document, path):
        help = "if it is an agent, give it a `name`, or name the file as a PATH"
        draft.lose(top, "this file is skipped: it has no `name`", help)
    else:
        _read_agent(document, path.stem, top, draft)


def _says_it_is_an_agent(document: Document, path: Path) -> bool:
    has_name = any(field.key == "name" for field in document.fields)
    return has_name or "agent" in f"{path.absolute().parent.name}/{path.name}".lower()


def _is_key(word: str) -> bool:
    return word in (*_CARRIED, *_COSMETIC, *_NO_COUNTERPART) or is_about_tools(word)


def _read_agent(document: Document, file_stem: str, top: Position, draft: Draft) -> None:
    first = {field.key: field for field in reversed(document.fields)}
    when = _text(first.get(DESCRIPTION))
    prompt = re.sub(r"\A\s*\n", "", document.body).rstrip()
    if not when or not prompt:
        lacks = "prompt below its front matter" if when else "`description` that is text"
        draft.lose(top, f"this file is skipped: it has no {lacks}", "add one")
        return
    name = _text(first.get("name")).partition("\n")[0] or file_stem
    agent = Agent(name, first["name"].at if "name" in first else top, {"when": literal(when)})
    agent.prompt, agent.request = prompt + "\n", read_request(document.fields, agent.at, draft)
    draft.agents.append(agent)
    for field in document.fields:
        if is_about_tools(field.key) or field.key in _COSMETIC:
            continue
        if field is not first[field.key]:
            draft.lose(field.at, f"`{field.key}` is set twice, and the first is used")
        elif field.key == "model":
            _read_model(field, agent, draft)
        elif field.key == "maxTurns" and re.fullmatch(r"[1-9][0-9]{0,20}", _text(field)):
            agent.keys["limits"] = {"maxTurns": min(int(field.value), _MOST_TURNS)}
        elif field.key == "maxTurns":
            help = "set `limits: {maxTurns: N}` on the entry"
            draft.lose(field.at, "`maxTurns` is left out: it is no whole number above 0", help)
        elif field.key not in _CARRIED:
            help = _NO_COUNTERPART.get(field.key, "")
            draft.lose(field.at, f"`{field.key}` has no counterpart in a policy", help)


def _read_model(field: Field, agent: Agent, draft: Draft) -> None:
    model = _text(field)
    if re.fullmatch(r"[\w.-]+/\S+", model) and not re.search("anthropic|claude", model):
        agent.keys["model"] = model
    elif model != "inherit" and field.value is not None:
        draft.foreign_models.setdefault(str(field.value).strip()[:60], []).append(field.at)


def note_foreign_models(draft: Draft) -> None:
    for model, (first, *others) in draft.foreign_models.items():
        message = f"`{model}` is no model of DSH, so the agent runs on its parent's"
        help = "to choose one, set `model: provider/model` on the entry"
        more = [Related(f"the same holds for {counted(len(others), 'other file')} with `{model}`")]
        draft.lose(first, message, help, *(more if others else ()))


def _text(field: Field | None) -> str:
    return field.value.strip() if field and isinstance(field.value, str) else ""
