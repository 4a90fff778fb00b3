"""Arguments that get a call past Claude Code's own checks, as far as the hook."""

from pathlib import Path
from typing import Any

Json = dict[str, Any]
_BLANKS: Json = {"array": [], "boolean": False, "integer": 1, "number": 1, "object": {}}


def arguments_for(tool: str, schema: Json, given: Json, cwd: str) -> Json:
    absent = str(Path(cwd, "obagent-verify.txt"))
    usual: dict[str, Json] = {
        "Bash": {"command": "cd ."},
        "CronCreate": {"cron": "0 0 1 1 *"},
        "Edit": {"file_path": absent, "old_string": ""},
        "Glob": {"pattern": "*"},
        "Grep": {"pattern": ".", "output_mode": "content"},
        "Monitor": {"timeout_ms": 1000, **({} if "ws" in given else {"command": "cd ."})},
        "Read": {"file_path": absent},
        "WebFetch": {"url": "https://obagent-verify.invalid/"},
        "Workflow": {"script": "export const meta = {name: 'verify', description: 'verify'}"},
        "Write": {"file_path": absent},
    }
    properties = schema.get("properties", {})
    required = {name: _example(properties.get(name, {})) for name in schema.get("required", ())}
    return required | usual.get(tool, {}) | given


def _example(schema: Json) -> Any:
    if choices := schema.get("enum"):
        return choices[0]
    return _BLANKS.get(str(schema.get("type")), "verify")
