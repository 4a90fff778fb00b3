"""Run `obagent diff` on two policies, given as text."""

import json

from support import obagent, policy


def diff(old, new, *flags, **options):
    result = obagent(["diff", policy(old, "old.yml"), policy(new, "new.yml"), *flags], **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def changes(old, new):
    return json.loads(diff(old, new, "--format", "json"))["changes"]


def summaries(old, new):
    return [f"{change['effect']}: {change['summary']}" for change in changes(old, new)]
