"""`/rolehub` in the real DSH: what it tells, what it starts, and how it reads its arguments."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from inline_snapshot import snapshot

from obagent.hosts.dsh.home import PLUGIN
from support import compiled
from support.dsh import Dsh, Session, call, refused, wait_until
from support.hub import digest_of, lock_of, role
from support.roles import plan_with, quoted, refusal_of, settle, start_role, states

SCRIBE = role(optional=["web.search", "filesystem.write"], denied=["shell.execute"])
ENTRIES = """\
entries:
  notes:
    role: team/scribe
    approve: [filesystem.write]
    model: deepseek-official/deepseek-v4-pro
  clerk_a: {role: team/clerk, when: For filing., name: First clerk}
  clerk_b: {role: team/clerk}
  porter: {role: team/usher}
  doorman: {role: team/porter}
"""


@pytest.fixture(scope="module")
def dsh(shared_plan, tmp_path_factory):
    plan = shared_plan(ENTRIES, SCRIBE, role("clerk"), role("porter"), role("usher"))
    with Dsh(tmp_path_factory.mktemp("dsh") / "我的 项目", plan) as running:
        yield running


@pytest.fixture
def session(dsh):
    return dsh.session()


def test_hubs_and_list(session):
    assert session.command("/rolehub hubs")["text"] == snapshot("""\
This plan knows 2 hubs.
official (HTTPS): no roles in the plan; trusted publishers: io.github.ishuowang; community roles refused
team (folder): 5 roles in the plan; trusted publishers: com.example; community roles refused\
""")
    assert session.command("/rolehub") == session.command("/rolehub list")
    assert session.command("/rolehub list")["text"] == snapshot("""\
This plan has 5 roles.
clerk_a: team/clerk@1.0.0, reference - Does the work of a clerk, with care.
clerk_b: team/clerk@1.0.0, reference - Does the work of a clerk, with care.
doorman: team/porter@1.0.0, reference - Does the work of a porter, with care.
notes: team/scribe@1.0.0, reference - Does the work of a scribe, with care.
porter: team/usher@1.0.0, reference - Does the work of a usher, with care.
For more, run `obagent hub list` and `obagent hub add ROLE`, then `obagent host install`, and restart DSH.\
""")


def test_inspect(dsh, session):
    digests = {
        lock_of(SCRIBE)["role"]["manifestDigest"]: "MANIFEST",
        digest_of(SCRIBE): "BUNDLE",
    }
    text = session.command("/rolehub inspect notes")["text"]
    for digest, word in digests.items():
        text = text.replace(digest, word)
    assert text == snapshot("""\
notes: Scribe, team/scribe@1.0.0
Does the work of a scribe, with care.
Role: com.example/scribe, reference
Tags: office
Granted: filesystem.read, filesystem.write, room.message
Approved in advance: filesystem.write
Not granted: web.search
Denied: shell.execute
Tools: edit, glob, grep, read, read_image, send_message, skill, write
Skills: take-notes
Prompt: follows DSH's persona
Model: deepseek-official/deepseek-v4-pro
Limits: maxTurns 12
Started by: a person
Manifest digest: MANIFEST
Bundle digest: BUNDLE\
""")


@pytest.mark.parametrize(
    ("selector", "entry"),
    [
        *[(one, "notes") for one in ("notes", "team/scribe", "scribe", "com.example/scribe")],
        ("team/scribe@1.0.0", "notes"),
        ("'scribe'", "notes"),
        ("porter", "porter"),  # An entry's id, before another role's name.
        ("team/porter", "doorman"),
    ],
)
def test_selectors(session, selector, entry):
    assert session.command(f"/rolehub inspect {selector}")["text"].startswith(f"{entry}: ")


def test_what_is_refused_and_why(session):
    lines = [
        "refresh",
        "start official/security-reviewer",
        "inspect team/scribe@2.0.0",
        "inspect constructor",
        "start team/clerk",
        "start code_review",
        "start",
        "start 'x; rm -rf .'",
        "start --prompt Hello",
        "start notes --prompt Two words",
        "start notes --prompt “Two words”",
        "start notes --prompt It's",
        "start notes --prompt",
        "start notes --prompt ' '",
        "start notes --label --prompt",
        "start notes --label a --label b",
        "start notes --room a",
        "list all",
        "toString",
    ]
    answers = (f"{line}\n  {refusal_of(session, f'/rolehub {line}')}\n" for line in lines)
    assert "".join(answers) == snapshot("""\
refresh
  obagent: DSH runs the roles that the plan has locked, and contacts no hub. `obagent hub refresh` fetches the catalogs. For newer versions, run `obagent update`, then `obagent host install`, and restart DSH
start official/security-reviewer
  obagent: this plan has no role `official/security-reviewer`; `/rolehub list` shows those that it has. To add it, run `obagent hub add official/security-reviewer` beside the policy, then `obagent host install`, and restart DSH
inspect team/scribe@2.0.0
  obagent: this plan has no role `team/scribe@2.0.0`; `/rolehub list` shows those that it has. To add it, run `obagent hub add team/scribe@2.0.0` beside the policy, then `obagent host install`, and restart DSH
inspect constructor
  obagent: this plan has no role `constructor`; `/rolehub list` shows those that it has. To add it, run `obagent hub add constructor` beside the policy, then `obagent host install`, and restart DSH
start team/clerk
  obagent: `team/clerk` fits several entries. Name one of them: clerk_a, clerk_b
start code_review
  obagent: `code_review` is no role. `/ob select code_review` selects that entry
start
  obagent: name a role first. `/rolehub list` has them
start 'x; rm -rf .'
  obagent: name a role first. `/rolehub list` has them
start --prompt Hello
  obagent: name a role first. `/rolehub list` has them
start notes --prompt Two words
  obagent: `start` takes one role, then --label, --room or --prompt, each with one text. Put a text of several words in straight quotes: --prompt "like this"
start notes --prompt “Two words”
  obagent: `start` takes one role, then --label, --room or --prompt, each with one text. Put a text of several words in straight quotes: --prompt "like this"
start notes --prompt It's
  obagent: a ' is not closed. Write \\' for one inside a text
start notes --prompt
  obagent: --prompt needs a text
start notes --prompt ' '
  obagent: --prompt needs a text
start notes --label --prompt
  obagent: --label needs a text
start notes --label a --label b
  obagent: --label is given twice
start notes --room a
  obagent: --room needs the plugin dsh-agent-team-room, which DSH hasn't loaded
list all
  obagent: use /rolehub hubs | list | inspect ROLE | start ROLE [--label TEXT] [--room ID] [--prompt TEXT] | sessions
toString
  obagent: use /rolehub hubs | list | inspect ROLE | start ROLE [--label TEXT] [--room ID] [--prompt TEXT] | sessions
""")
    assert states(session) == {}


@pytest.mark.parametrize(("flag", "longest"), [("--label", 120), ("--prompt", 200_000)])
def test_the_longest_texts(session, flag, longest):
    line = f"/rolehub start notes {flag} "
    assert f"{longest} characters at most" in refusal_of(session, line + "x" * (longest + 1))
    assert "1000000 characters at most" in refusal_of(session, line + "x" * 1_000_000)
    assert session.command(line + quoted('"' * longest))["kind"] == "success"


def test_a_prompt_and_a_label_arrive_as_they_were_typed(session):
    text = "--room \"a\" 'b' \\ \\\\n\r\n\t{{slot}} $(pwd) 你好 😀\n\n"
    child = start_role(session, f"notes --label {quoted(text)}", text=text)

    assert text + child in child.requests[0].texts
    assert child.notice == f"Started `notes` (team/scribe@1.0.0).\nSession: {child.id}"
    assert session.command("/rolehub sessions")["text"].splitlines() == [
        "This conversation has started 1 role.",
        f"{json.dumps(text.strip(), ensure_ascii=False)}: notes, idle, session {child.id}",
    ]


def words_of(dsh, line):
    source = "return (await ctx.get('loader').import(module)).wordsOf(line).map(({ text }) => text)"
    return dsh.js(source, module=(PLUGIN / "roles" / "arguments.mjs").as_uri(), line=line)


@settings(max_examples=60)
@example(texts=["", "\\"])
@given(texts=st.lists(st.text("\\\"' \n\t\r\u3000-an😀"), max_size=4))
def test_any_text_survives_quoting(dsh, texts):
    assert words_of(dsh, " ".join(map(quoted, texts))) == texts


def test_quoting_as_people_type_it(dsh):
    line = r"""  'say "hi"' "it's" it\'s a\ b x"y z" C:\src "\d+" end\ """.rstrip()
    expected = ['say "hi"', "it's", "it's", "a b", "xy z", r"C:\src", r"\d+", "end\\"]
    assert words_of(dsh, line) == expected
    assert words_of(dsh, "a\u3000b\r\nc") == ["a", "b", "c"]


def test_with_no_prompt_or_label(dsh, session):
    assert session.command("/rolehub start clerk_a")["kind"] == "success"
    settle(session)
    [id] = states(session)
    [request] = [request for request in dsh.model.requests if request.session == id]
    assert any(text.startswith("You have no task yet.") for text in request.texts)
    assert '"First clerk": clerk_a' in session.command("/rolehub sessions")["text"]


def test_sessions_lists_this_conversations_roles_only(dsh, session):
    session.command("/ob select clerk_a,general")
    by_model = session.child("subagent_clerk_a_session")
    no_role = session.child("subagent_general_session")
    busy = start_role(session, "notes", dsh.hang, wait=False)
    wait_until(lambda: busy.requests)

    assert no_role.requests
    assert states(session) == {by_model.session: "idle", busy.id: "working"}
    assert states(dsh.session()) == {}


def test_a_ninth_child_at_once_is_refused_in_words(dsh, session):
    for _ in range(8):
        start_role(session, "notes", dsh.hang, wait=False)
    assert "8" in refusal_of(session, "/rolehub start notes")
    assert len(states(session)) == 8


def test_a_model_starts_only_a_selected_role_that_has_when(session):
    def attempts():
        tools = ("subagent_clerk_a_session", "subagent_clerk_b_session")
        main = session.run([call(tool, description="A task", prompt="File.") for tool in tools])
        return [not refused(result) for result in main.results]

    assert attempts() == [False, False]
    session.run("/rolehub start clerk_b")  # A model that writes it has written text.
    assert states(session) == {}
    session.command("/ob select clerk_a,clerk_b")
    assert attempts() == [True, False]


def test_a_person_needs_no_switch_but_the_main_agent_does(session):
    assert session.command("/ob off")["kind"] == "success"
    child = start_role(session, "notes", "Noted.")
    more = session.dsh.script()
    write = call("send_message", agent_id=child.id, message=more)

    closed = session.run(write)
    assert "Noted." in closed.heard
    assert closed.results[0].is_error and not more.requests

    session.command("/ob select agents_control")
    session.run(write)
    assert more.session == child.id


def test_a_role_starts_no_roles(dsh, session):
    child = start_role(session, "notes", dsh.hang, wait=False)
    as_child = Session(dsh, child.id)
    assert "only a main agent" in refusal_of(as_child, "/rolehub start notes")


def test_a_locked_plan_starts_only_what_it_selects(folder):
    entries = "entries: {a1: {role: team/scribe, selected: true}, b1: {role: team/scribe}}\n"
    plan = plan_with(entries + "session: {enabled: true, locked: true}", SCRIBE)
    with Dsh(folder, plan) as dsh:
        session = dsh.session()
        assert start_role(session, "a1").requests
        assert refusal_of(session, "/rolehub start b1") == snapshot(
            "obagent: `b1` can't be started: this plan is locked, and the role's entry lacks `selected: true`"
        )
        assert "b1: team/scribe@1.0.0, reference - can't" in session.command("/rolehub")["text"]

        dsh.restart(plan_with(entries + "session: {locked: true}", SCRIBE))
        assert refusal_of(session, "/rolehub start a1") == snapshot(
            "obagent: `a1` can't be started: this plan is locked with the switch off"
        )
        assert len(states(session)) == 1

        dsh.restart(compiled())
        assert session.command("/rolehub")["text"].startswith("This plan has no roles.\n")
