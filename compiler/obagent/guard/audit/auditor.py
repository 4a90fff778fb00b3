"""Turns judged calls into records."""

import time
from pathlib import Path

from msgspec.structs import replace

from obagent.guard.audit.log import Log
from obagent.guard.audit.record import FORMAT, Act, Logged, Outcome
from obagent.guard.calls import Caller
from obagent.judge.commands.redaction import DROPPED, redacted
from obagent.judge.decision import Decision
from obagent.judge.sites import Site
from obagent.plan.names import GROUPS

MOST_ACTS = 20
MOST_CHARACTERS = 2000  # Of one target.
MOST_WAITING = 1000


class Auditor:
    def __init__(self, host: str, folder: Path) -> None:
        self.host = host
        self.log = Log(folder)
        self._waiting: dict[str, Logged] = {}  # Calls that asked, by their id.

    def record(
        self,
        caller: Caller,
        tool: str,
        acts: list[Act],
        decision: Decision,
        *,
        whole: bool = False,
        id: str = "",
    ) -> None:
        """`acts` are as they were judged. What may be a secret or a file's content is dropped."""
        kept = [_redacted(act, decision.verdict == "allow") for act in acts[:MOST_ACTS]]
        record = Logged(
            format=FORMAT,
            time=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            host=self.host,
            project=_text(caller.setting.root),
            plan=caller.setting.copy.sha256[:12],
            session=caller.session,
            agent=GROUPS.get(caller.agent, caller.agent),
            tool=tool[:200],
            acts=(*(act for act, _ in kept),),
            dropped=len(acts) > MOST_ACTS or any(dropped for _, dropped in kept),
            verdict=decision.verdict,
            whole=whole,
            rules=decision.rules,
        )
        if id and decision.verdict == "ask":
            self._waiting[id] = record
            if len(self._waiting) > MOST_WAITING:
                self.ended(next(iter(self._waiting)), "unanswered")
        else:
            self._waiting.pop(id, None)  # It was refused after all.
            self.log.append(record)

    def ended(self, id: str, outcome: Outcome) -> None:
        if record := self._waiting.pop(id, None):
            self.log.append(replace(record, outcome=outcome))

    def close(self) -> None:
        for id in [*self._waiting]:
            self.ended(id, "unanswered")


def _redacted(act: Act, allowed: bool) -> tuple[Act, bool]:
    """Also say whether a rule might be about what is missing."""
    target, dropped = act.target, False
    if act.verb == "fetch":
        site = Site.of(target)
        target, dropped = (_origin(site), False) if site else (DROPPED, True)
    elif act.dialect == "terminal" and allowed:  # A program there may be asking for a password.
        target, dropped = DROPPED, True
    elif act.verb == "run":
        line = redacted(target, act.dialect)
        target, dropped = line.text, line.dropped
    if len(target) > MOST_CHARACTERS:
        target, dropped = target[:MOST_CHARACTERS] + DROPPED, True
    return replace(act, target=_text(target), folder=_text(act.folder)), dropped


def _origin(site: Site) -> str:
    return f"http://{site}".removesuffix(":80") if site.port == 80 else f"https://{site}"


def _text(path: str) -> str:
    """A file's name need not be UTF-8."""
    return path.encode(errors="replace").decode()
