"""A plan for one DSH process, with nothing installed."""

import json
from hashlib import sha256
from os import PathLike

from platformdirs import user_state_path

from obagent.guard.installed import FORMAT, Installed
from obagent.hosts.dsh.home import PLUGIN
from obagent.hosts.dsh.rows import with_obagent
from obagent.hosts.state import State
from obagent.plan.codec import encode_plan, load_plan
from obagent.plan.model import Plan
from obagent.source.write import write_atomically


def patch(plan: Plan | str | PathLike[str]) -> str:
    """Return the path of a patch file that makes DSH enforce `plan`, a plan or a plan's file.

    Give it to the SDK's `patches=`, or to `dsh --patch`.
    """
    data = encode_plan(plan if isinstance(plan, Plan) else load_plan(plan))
    # Named by content, so a running DSH never sees its files change. Not a temporary
    # folder: DSH's sandbox lets a shell write there.
    folder = user_state_path("obagent").resolve() / "patches"
    code, digest = State(folder, PLUGIN, host="dsh"), sha256(data)
    for name, content in sorted((code.shipped_plugin() | code.runtime.contents()).items()):
        digest.update(name.encode() + sha256(content).digest())
    state = State(folder / digest.hexdigest()[:32], PLUGIN, host="dsh")
    state.copy_code()
    state.write_index(Installed(FORMAT, state.add_plan(data), {}))
    file = state.folder / "cordis.patch.yml"
    write_atomically(file, json.dumps(with_obagent([], state), indent=2).encode() + b"\n")
    return str(file)
