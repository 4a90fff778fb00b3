"""A message to an agent: the model that may answer it, and the files that it may bring."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from obagent.guard.opencode import searches
from obagent.guard.opencode.instance import Instance, Json, Session
from obagent.plan.model import Child
from obagent.plan.record import Names

STAND_IN = "obagent-verify/scripted"  # The model that answers every request of a trial.
_ATTACHED = re.compile(
    r'Called the Read tool with the following input: (\{"filePath":"(.*)".*\})', re.DOTALL
)


def model_for(child: Child, inherited: Json, served: dict[str, Names]) -> Json | None:
    """Return the first of an entry's models that this OpenCode has. An effort is a variant."""
    for model in (child.model, *child.fallbacks):
        if model is None:
            return inherited
        effort = model.reasoning_effort
        if model.route in served and (not effort or effort in served[model.route]):
            variant = {"variant": effort} if effort else {}
            return {"providerID": model.provider, "modelID": model.model, **variant}
    return None


def route_of(model: Json) -> str:
    return f"{model['providerID']}/{model['modelID']}"


def without_closed(instance: Instance, session: Session, parts: list[Json]) -> Iterator[Json]:
    """OpenCode reads each `@file` of a prompt past every hook, also when a model wrote the prompt.

    It adds a part that names the file, and then those that hold it.
    """
    guard, cwd = instance.guard, instance.place.folder
    files, is_closed = guard.files(instance.caller(session)), False
    for part in parts:
        text = part.get("text", "") if part.get("synthetic") else ""
        if attached := _ATTACHED.fullmatch(text):
            path = attached[2]
            with suppress(ValueError):
                path = json.loads(attached[1])["filePath"]
            decision = guard.judge(instance.call(session, "read", {"filePath": path}, None))
            is_closed = decision.verdict != "allow"
            yield part | {"text": f"obagent: {decision.reason}"} if is_closed else part
        elif text.startswith("<path>") and not is_closed:
            # It doesn't say which instructions it has added, and they come again with a `read`.
            text = text.partition("\n\n<system-reminder>\n")[0]
            yield part | {"text": searches.read(text, [], lambda paths: files.closed(paths, cwd))}
        elif not (is_closed and (text or part.get("type") == "file")):
            yield part
