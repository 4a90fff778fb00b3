"""Which plan a session gets, and what happens when the plan or the plugin is damaged."""

import json
from hashlib import sha256

import pytest

from obagent.plan.codec import encode_plan
from support import compiled
from support.dsh import Dsh, DshError, wait_until


def plan_copy(state):
    (file,) = (state / "plans").iterdir()
    return file


def add_copy(state, data):
    digest = sha256(data).hexdigest()
    (state / "plans" / f"{digest}.json").write_bytes(data)
    return {"sha256": digest, "source": "/policies/policy.yml"}


def edit_index(state, **changes):
    index = state / "installed.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | changes))


def alter(state):
    file = plan_copy(state)
    file.write_bytes(file.read_bytes().replace(b'"deny"', b'"ask"'))


def from_the_future(state):
    data = plan_copy(state).read_bytes().replace(b"obagent.plan/", b"obagent.plan/9")
    edit_index(state, default=add_copy(state, data))


def with_unknown_field(state):
    plan = json.loads(plan_copy(state).read_bytes())
    plan["session"]["curfew"] = "18:00"
    edit_index(state, default=add_copy(state, json.dumps(plan).encode()))


DAMAGE = {
    "plan with more": (with_unknown_field, "unknown field `curfew`"),
    "judge missing": (lambda state: (state / "judge/start.py").unlink(), "start.py"),
    "plan missing": (lambda state: plan_copy(state).unlink(), "it is missing"),
    "plan altered": (alter, "it was changed after it was installed"),
    "plan format": (from_the_future, "not `obagent.plan/9"),
    "index missing": (lambda state: (state / "installed.json").unlink(), "it is missing"),
    "index cut": (lambda state: (state / "installed.json").write_text("{"), "can't be used"),
    "index format": (lambda state: edit_index(state, format="x"), 'its format is "x"'),
    "module missing": (lambda state: (state / "plugin/calls.mjs").unlink(), "calls.mjs"),
    "module emptied": (lambda state: (state / "plugin/calls.mjs").write_text(""), "calls.mjs"),
    "module cut": (lambda state: (state / "plugin/view.mjs").write_text("export {"), "SyntaxError"),
    "entry missing": (lambda state: (state / "plugin/index.mjs").unlink(), "Cannot find module"),
    "entry cut": (lambda state: (state / "plugin/index.mjs").write_text("export {"), "SyntaxError"),
}


def failure(dsh):
    try:
        with dsh:
            return dsh.session().run().error
    except DshError as error:
        return str(error)


@pytest.mark.parametrize(
    ("profile", "kind"),
    [
        *(("sdk", kind) for kind in DAMAGE),
        *((p, kind) for p in ("headless", "web") for kind in ("plan altered", "entry missing")),
    ],
)
def test_damage_stops_dsh_and_says_how_to_repair_it(folder, profile, kind):
    dsh = Dsh(folder, "", profile=profile)
    damage, cause = DAMAGE[kind]
    damage(dsh.patch.parent)

    message = failure(dsh)

    assert not dsh.model.requests
    assert cause in message and "obagent host install" in message


def test_the_repair_works(folder):
    alter(Dsh(folder, "").patch.parent)

    dsh = Dsh(folder, "")  # It calls `patch` again.

    assert failure(dsh) is None and dsh.model.requests


def test_disabling_the_plugins_row_stops_dsh(folder):
    dsh = Dsh(folder, "", rows=[{"id": "obagent", "disabled": True}])

    assert "obagentPolicy" in failure(dsh) and not dsh.model.requests


def test_disabling_the_plugin_while_web_runs_stops_its_sessions(start):
    dsh = start("", profile="web")
    dsh.session().run()

    dsh.js(
        "await [...ctx.get('loader').entries()].find((row) => row.options.id === 'obagent').fiber.dispose()"
    )

    wait_until(lambda: dsh.js("return ctx.get('agents').list().length") == 0)
    with pytest.raises(DshError):
        dsh.session()
    assert len(dsh.model.requests) == 1


def test_a_session_takes_the_plan_of_the_longest_folder_that_contains_it(start):
    def named(name):
        return f"segments: {{name: {{text: The {name} plan.}}}}\nsession: {{enabled: true}}"

    dsh = start(named("default"), profile="web")
    state, outer = dsh.patch.parent, dsh.folder / "outer"
    copies = {
        name: add_copy(state, encode_plan(compiled(named(name)))) for name in ("outer", "inner")
    }
    for name in ("outer/inner/deep", "outer/inner-2", "outer-2"):
        (dsh.folder / name).mkdir(parents=True)
    (dsh.folder / "link").symlink_to(outer / "inner")
    earlier = dsh.session(cwd=outer)
    edit_index(
        state, workspaces={str(outer): copies["outer"], str(outer / "inner"): copies["inner"]}
    )

    expected = {
        "outer/inner/deep": "inner",
        "link": "inner",
        "outer/inner-2": "outer",
        "outer-2": "default",
    }
    for name, plan in expected.items():
        child = dsh.session(cwd=dsh.folder / name).child("subagent_general_session")
        assert f"The {plan} plan." in child.system and f"The {plan} plan." in child.parent.system
    assert "The default plan." in earlier.run().system
    assert "Another plan is installed now" in earlier.command("/ob status")["text"]

    # A damaged copy stops its own sessions, and no others.
    (state / "plans" / f"{copies['inner']['sha256']}.json").unlink()
    dsh.restart()
    with pytest.raises(DshError, match=r'install "/policies/policy\.yml" --workspace'):
        dsh.session(cwd=outer / "inner")
    assert "The outer plan." in earlier.run().system
