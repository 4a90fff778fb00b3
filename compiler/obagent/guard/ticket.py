"""What `host verify` asks of the judge in the host that it starts.

A variable names the ticket, but it lies where no agent can write: a project can set variables.
"""

import os

import msgspec
from msgspec.structs import replace

from obagent.guard.installed import Copy, Setting
from obagent.plan.record import Record

VARIABLE = "OBAGENT_TRIAL"


class Ticket(Record, frozen=True):
    projects: dict[str, Copy]  # Each stand-in for a project, with the installed plan that it gets.
    lines: frozenset[str]  # Commands that only the sandbox is to stop.

    def applied(self, folder: str, usual: Setting | None) -> Setting | None:
        """Nothing of a trial is logged."""
        if copy := self.projects.get(folder):
            return Setting(folder, folder, copy, audit=False)
        return usual and replace(usual, audit=False)


def ticket_file(home: str, name: str) -> str:
    return os.path.join(home, "obagent", f"trial-{name}.json")


def read_ticket(home: str) -> Ticket | None:
    name = os.environ.get(VARIABLE, "")
    if not (name.isalnum() and os.path.isfile(file := ticket_file(home, name))):
        return None
    with open(file, "rb") as stream:
        return msgspec.json.decode(stream.read(), type=Ticket)
