"""What the tests of model-made entries share."""

import json
import shlex

from obagent.hosts.dsh.authored.store import FORMAT, Store
from obagent.hosts.dsh.home import Home
from support import obagent
from support.dsh import call

ON = "session: {enabled: true}\n"


def texts(id):
    return {"name": id[:60], "whenPrompt": f"Call {id}.", "identityPrompt": f"You are {id}."}


def create(id, **fields):
    return call("agent_create", id=id, **texts(id) | fields)


def update(id, **fields):
    return call("agent_update", id=id, **fields)


def request(id, **fields):
    """All the fields of an entry, as they are stored."""
    defaults = {"description": "", "modes": ["one-shot"], "capabilities": ["filesystem.read"]}
    return texts(id) | defaults | fields


def store_of(dsh):
    return Store(Home(dsh.home), dsh.workspace)


def authored(dsh, command):
    """Run `obagent authored COMMAND` on this DSH's workspace."""
    where = ["--dsh-home", dsh.home, "--workspace", dsh.workspace]
    return obagent(["authored", *shlex.split(command), *where])


def history(dsh):
    return [(event.action, event.id) for event in store_of(dsh).events()]


def add_record(store, name, after, before=None, revision=None, **others):
    """Write the next record as the plugin would, and return its file."""
    log = store.folder / "log"
    folder = log / f"{revision or len([*log.glob('*')]) + 1:06}"
    folder.mkdir(parents=True)
    record = {"format": FORMAT, "time": "2026-05-04T03:02:01.000Z", "session": "session-1"}
    record |= {"before": before or {}, "after": after, **others}
    (folder / f"{name}.json").write_text(json.dumps(record, indent=2) + "\n")
    return folder / f"{name}.json"


def everything_sent(script):
    """Each byte of each request that the model got."""
    return json.dumps([request.body for request in script.requests], ensure_ascii=False)
