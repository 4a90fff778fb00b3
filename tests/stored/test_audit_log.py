"""A log of format `obagent.audit/1` still opens. Never change the file in 2/audit/."""

import json
import shutil
from pathlib import Path

from obagent.guard.audit.log import log_folder
from support import obagent


def test_every_kind_of_record():
    shutil.copytree(Path(__file__).with_name("2") / "audit", log_folder(Path.home() / ".dsh"))

    result = obagent("audit --format json")

    calls = json.loads(result.stdout)["calls"]
    assert result.stderr == "" and len(calls) == 8
    assert [(call["agent"], call["target"], call["verdict"]) for call in calls[:4]] == [
        ("main", "docs/index.md", "allow"),
        ("code_review", ".env", "deny"),
        ("general", "TOKEN=… npm test -- …", "allow"),
        ("main", "git push origin main", "ask"),
    ]
