"""What a role is given: as a new child, as a resumed one, and as the root."""

import base64
import re
import struct
import zlib

import pytest

from support import write
from support.dsh import WEB_PRESETS, Dsh, call, refused
from support.hub import role
from support.roles import plan_with, refusal_of, start_role

HOST_PERSONA = "You are a coding agent"
PROMPT = "Fill in {{slot}}, {{ model }}, {{model}}, {{{x}}} and {% raw %}; keep ${#items[@]}."
SKILL = "---\nname: take-notes\ndescription: For {{notes}}.\n---\nUse form.md, with {{slot}}.\n"
LONG = "".join(f"{n} 😀\n" for n in range(20_000))
BODY = """\
session: {enabled: true}
segments: {rules: {text: Keep to the house rules., appliesTo: children}}
entries:
  agents_control: {selected: true}
  append: {role: team/append, model: deepseek-official/deepseek-flash, limits: {maxTokens: 700}}
  replace: {role: team/replace, model: deepseek-official/deepseek-v4-pro}
  plain: {role: team/plain}
  bare: {role: team/bare}
"""


def png():
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 3, 2, 8, 2, 0, 0, 0),
        b"IDAT": zlib.compress((b"\0" + b"\xff\0\0" * 3) * 2),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )


FILES = {
    "skills/take-notes/SKILL.md": SKILL,
    "skills/take-notes/form.md": "Who: {{who}}\n",
    "skills/take-notes/empty.txt": "",
    "skills/take-notes/more/long.txt": LONG,
    "skills/take-notes/more/logo.PNG": png(),
    "skills/take-notes/more/broken.jpg": b"no image",
    "private.md": "Not part of a skill.",
}
ROLES = [
    *(
        role(mode, mode=mode, prompt=PROMPT, skills=["take-notes", "file"], files=FILES)
        for mode in ("append", "replace")
    ),
    role(
        "plain",
        skills=[],
        limits={"maxTurns": 2},
        denied=["room.message"],
        required=["filesystem.read"],
    ),
    role("bare", required=[]),
]


def with_host_skills(dsh):
    for folder, name in ((dsh.home, "launch"), (dsh.workspace / ".dsh", "take-notes")):
        skill = f"---\nname: {name}\ndescription: The host's own.\n---\nThe code is 1234.\n"
        write(folder / "skills" / name / "SKILL.md", skill)
    return dsh


@pytest.fixture(scope="module")
def plan(shared_plan):
    return shared_plan(BODY, *ROLES)


@pytest.fixture(scope="module")
def dsh(plan, tmp_path_factory):
    with with_host_skills(Dsh(tmp_path_factory.mktemp("dsh"), plan)) as running:
        yield running


@pytest.fixture(scope="module")
def web(plan, tmp_path_factory):
    with with_host_skills(Dsh(tmp_path_factory.mktemp("web"), plan, profile="web")) as running:
        yield running


GESTURES = "/launch /take-notes "
TRIES = [
    call("skill", name="take-notes"),
    call("skill", name="take-notes", file="form.md"),
    call("skill", name="launch"),
    call("write", file_path="made.txt", content="x"),
]


def assert_is_the_role(script, plan, mode, *, replies=True):
    request = script.requests[-1]
    persona = plan.entries[mode].child.persona.render({})
    assert PROMPT in persona
    assert f"{persona}\n\nKeep to the house rules." in request.system
    assert (HOST_PERSONA in request.system) == (mode == "append")
    assert request.system.find(HOST_PERSONA) < request.system.find(persona)
    assert request.model == plan.entries[mode].child.model.model
    assert request.tools == [
        "glob",
        "grep",
        "read",
        "read_image",
        *["send_message"] * replies,
        "skill",
    ]

    [tool] = [tool for tool in request.body["tools"] if tool["name"] == "skill"]
    assert tool["description"].endswith("- file: How to file.\n- take-notes: For {{notes}}.")
    skill, form, foreign, written = script.results
    assert skill.text.startswith(SKILL) and form.text == "Who: {{who}}\n"
    assert refused(foreign) and refused(written)
    assert "is 1234" not in str(request.body) and "The host's own" not in str(request.body)


def test_the_main_agent_has_the_hosts_skills_and_not_the_roles(dsh):
    session = dsh.session()
    start_role(session, "append")
    main = dsh.script(call("skill", name="take-notes"), call("skill", name="file"))
    session._send(GESTURES + main)
    assert main.heard.count("is 1234") == 2 and "The host's own" in main.heard
    assert "1234" in main.results[0].text and main.results[1].is_error
    assert HOST_PERSONA in main.system and PROMPT not in main.system


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_child_new_and_after_a_restart(dsh, plan, mode):
    session = dsh.session()
    child = start_role(session, mode, TRIES, text=GESTURES)
    assert_is_the_role(child, plan, mode)

    dsh.restart()
    again = dsh.script(TRIES)
    session.run(call("send_message", agent_id=child.id, message=again))
    assert again.session == child.id
    assert_is_the_role(again, plan, mode)
    assert (again.requests[0].body["max_tokens"] == 700) == (mode == "append")


@pytest.mark.parametrize("profile", ["sdk", "web"])
@pytest.mark.parametrize("mode", ["append", "replace"])
def test_as_the_root(folder, plan, mode, profile):
    dsh = Dsh(folder, plan, profile=profile, env={"OBAGENT_AGENT": mode})
    with with_host_skills(dsh):
        session, root = dsh.session(), dsh.script(TRIES)
        assert session._send(GESTURES + root) is None
        assert_is_the_role(root, plan, mode, replies=False)
        assert "only a main agent" in refusal_of(session, "/rolehub start plain")


@pytest.mark.parametrize("preset", [one for one in WEB_PRESETS if one != "minimal"])
@pytest.mark.parametrize("mode", ["append", "replace"])
def test_under_web_presets(web, plan, mode, preset):
    assert_is_the_role(start_role(web.session(preset), mode, TRIES, text=GESTURES), plan, mode)


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_under_a_preset_that_allows_no_additions(web, plan, mode):
    child = start_role(web.session("minimal"), mode, TRIES[0])
    assert (PROMPT in child.system, PROMPT in child.heard) == (mode == "replace", mode == "append")
    assert "Keep to the house rules." in child.system + child.heard
    assert child.tools == ["read_image", "skill"]
    assert child.results[0].text.startswith(SKILL)


def test_a_role_that_the_host_has_no_tools_for(folder):
    with Dsh(
        folder,
        plan_with(BODY, *ROLES),
        rows=[{"id": "tool-fs", "disabled": True}, {"id": "tool-fs-search", "disabled": True}],
    ) as dsh:
        session = dsh.session()
        assert "no tool for filesystem.read" in refusal_of(session, "/rolehub start plain")
        assert start_role(session, "bare").tools == ["send_message", "skill"]


def test_a_role_without_skills_or_messages_and_its_limit(dsh):
    session = dsh.session()
    child = start_role(session, "plain", *[TRIES[2]] * 5, text=GESTURES)
    assert child.tools == ["glob", "grep", "read", "read_image"]
    assert refused(child.results[0]) and "is 1234" not in child.heard
    assert "send_message" not in child.system + child.heard
    assert len(child.requests) == 2
    assert "maxTurns: 2" in session.run().heard


def load(dsh, *requests, mode="append"):
    calls = [call("skill", **{"name": "take-notes", **request}) for request in requests]
    return start_role(dsh.session(), mode, calls)


def test_a_skill_names_its_files(dsh):
    skill, empty, dotted, other = load(
        dsh, {"file": None}, {"file": "empty.txt"}, {"file": "./form.md"}, {"name": "file"}
    ).results
    files = "empty.txt, form.md, more/long.txt, more/broken.jpg, more/logo.PNG"
    assert skill.text == f"{SKILL}\n[This skill also has, as `file`: {files}]"
    assert not empty.is_error and dotted.text == "Who: {{who}}\n"
    assert other.text.endswith("Steps.\n")


def test_nothing_but_a_skills_own_files(dsh):
    outside = write(dsh.workspace / "form.md", "The workspace's.")
    paths = ["../../private.md", "../file/SKILL.md", "prompt.md", str(outside), "more", "__proto__"]
    requests = [{"file": path} for path in paths]
    requests += [{"name": "file", "file": "form.md"}, {"name": "constructor"}, {"file": 1}]
    requests += [{"part": 0}, {"part": 2}]
    assert [refused(result) for result in load(dsh, *requests).results] == [True] * len(requests)


def test_a_long_file_comes_whole_in_parts(dsh):
    results = load(dsh, *({"file": "more/long.txt", "part": n} for n in range(1, 9))).results
    parts = [re.fullmatch(r"(?s)(.*)\n\[This is `part` \d of 8\.\]", one.text) for one in results]
    assert "".join(part[1] for part in parts) == LONG


def images_in(script):
    content = (turn["content"] for turn in script.requests[-1].body["messages"])
    results = [block for blocks in content for block in blocks if block["type"] == "tool_result"]
    blocks = [block for result in results for block in result["content"]]
    return [base64.b64decode(one["source"]["data"]) for one in blocks if one["type"] == "image"]


def test_images(dsh):
    requests = [{"file": "more/logo.PNG"}, {"file": "more/broken.jpg"}]
    seeing, blind = (load(dsh, *requests, mode=mode) for mode in ("append", "replace"))
    assert images_in(seeing) == [png()] and images_in(blind) == []
    assert [one.is_error for one in seeing.results + blind.results] == [False, True] * 2
