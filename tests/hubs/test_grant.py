"""What a policy makes of a verified role."""

import shutil
from pathlib import Path

import pytest
from inline_snapshot import snapshot

from obagent.plan.model import Limits
from support import ROOT, compiled, diagnostics, errors, obagent, policy, write
from support.hub import digest_of, path_hub, role, write_role

READ = ("glob", "grep", "read", "read_image")
SHELL = [
    *("shell.execute", "filesystem.read", "filesystem.write", "network.fetch"),
    *("source-control.read", "source-control.write"),
]


def body(files, keys="", rest="", **hub):
    """The entry is on line 4, and `rest` starts on line 5."""
    return path_hub(files, **hub) + f"entries: {{scribe: {{role: team/scribe, {keys}}}}}\n{rest}"


def entry(*arguments, **hub):
    return compiled(body(*arguments, **hub)).entries["scribe"]


def refusal(*arguments, **hub):
    [found] = diagnostics(policy(body(*arguments, **hub)))
    return found


def test_the_published_roles(data):
    shutil.copytree(data / "rolehub/roles", "roles")
    text = "hubs: {team: {path: roles, trustedPublishers: [io.github.ishuowang]}}\nentries:\n"
    for folder in sorted(Path("roles").iterdir()):
        text += f"  {folder.name.replace('-', '_')}: {{role: team/{folder.name}}}\n"
    assert errors(text) == [("approval-required", 9)] * 2
    approved = "team/research-librarian, approve: [web.search, network.fetch]"
    entries = compiled(text.replace("team/research-librarian", approved)).entries
    assert sum(each.kind == "role" for each in entries.values()) == 7
    assert entries["research_librarian"].child.tools == ("skill", "web_fetch", "web_search")
    assert entries["research_librarian"].role.approved_in_advance == ("network.fetch", "web.search")
    assert (
        entries["software_engineer"].role.receipt["policyDigest"]
        == "a49d5893f6d73ed1d3e239d4c1a76ec0b06a57fac553af330af72581277703f4"
    )


def test_the_example_is_current():
    assert obagent(["compile", ROOT / "examples/roles/policy.yml", "--check"]).exit_code == 0


def test_a_role_gets_what_it_requires_and_no_optional_capability():
    files = role(
        optional=["web.search"], denied=["money.spend"], prompt="\nUse {{slot}} {% x %}.\n"
    )
    made = entry(files)
    assert made.child.tools == (*READ, "skill")
    assert (made.child.modes, made.opens) == ({"continuable": None}, ())
    assert (made.role.not_granted, made.role.approved_in_advance) == (("web.search",), ())
    assert made.child.persona.render({"slot": "filled"}) == snapshot("""\
# Scribe

Does the work of a scribe, with care.

Use {{slot}} {% x %}.

## Capability boundaries
Requested: filesystem.read, room.message, web.search
Denied: money.spend
Your tools are all the access that you have. Do not seek more, assume more or pretend to have more.

---
RoleHub source: com.example/scribe@1.0.0
Manifest SHA-256: b8b531eda92b1e381230578efbae3166fec68f63188f4dbf65f63c19d2d714dc
Bundle SHA-256: 0f45ac8ae89b19c996cc44ecaf16dd8ad881a51caac3125bc7f166fb22cf01a7
Compatibility layer: dsharness
""")
    assert made.role.receipt == snapshot(
        {
            "apiVersion": "rolehub.dev/policy/v1alpha1",
            "compatibility": "dsharness",
            "enforcement": {
                "approvals": "none",
                "configuration": "isolated",
                "filesystem": "tool-policy",
                "network": "none",
                "process": "shared",
                "room": "broker",
            },
            "grants": ["filesystem.read", "room.message"],
            "kind": "EffectiveRolePolicy",
            "policyDigest": "c44160e164398dc5876f642cbcb91f0470ffe0ad490aca66433dd394c2a97468",
            "role": {
                "bundleDigest": "0f45ac8ae89b19c996cc44ecaf16dd8ad881a51caac3125bc7f166fb22cf01a7",
                "id": "com.example/scribe",
            },
        }
    )


def test_with_when_the_main_agent_can_start_it():
    assert entry(role(), "when: For notes.").opens == ("subagent_scribe_session",)


def test_approval_grants_an_optional_capability_and_the_plan_says_so():
    made = entry(role(optional=["web.search", "network.fetch"]), "approve: [web.search]")
    assert made.child.tools == (*READ, "skill", "web_search")
    assert made.role.approved_in_advance == ("web.search",)
    assert made.role.receipt["grants"] == ["filesystem.read", "room.message", "web.search"]
    assert made.role.receipt["enforcement"]["network"] == "tool-policy"


@pytest.mark.parametrize(
    ("files", "rest", "cause"),
    [
        (role(denied=["web.search"]), "", "ruled out by the role"),
        (role(), "", "does not ask for `web.search`"),
        (role(optional=["web.search"], isolation={"network": "denied"}), "", "ruled out"),
        (role(optional=["web.search"]), "allowlists: {capabilities: [filesystem.read]}", "not an"),
        (role(optional=["web.search"]), "gates: {g: {tools: [web_search]}}", "the gate `g`"),
    ],
)
def test_approval_overrides_nothing(files, rest, cause):
    found = refusal(files, "approve: [web.search]", rest)
    assert (found["code"], found["line"]) == ("capability-not-allowed", 4)
    assert cause in found["message"]


def test_a_missing_capability_cites_the_roles_reason_and_the_rule():
    policy(body(role(required=["web.search"]), "", "allowlists: {capabilities: [filesystem.read]}"))
    result = obagent("compile")
    assert result.exit_code == 1
    assert result.stderr == snapshot("""\
error[capability-not-allowed]: `scribe` requires `web.search`, but `web.search` is not an allowed capability
 --> policy.yml:4:26
4 | entries: {scribe: {role: team/scribe, }}
  |                          ^^^^^^^^^^^
note: the role's reason: The work calls for web.search.
  --> roles/scribe/role.yaml:23:11
23 |     - id: web.search
   |           ^^^^^^^^^^
note: the allowlist is set here
 --> policy.yml:5:28
5 | allowlists: {capabilities: [filesystem.read]}
  |                            ^^^^^^^^^^^^^^^^^
help: use another role, or add it to `allowlists.capabilities`
""")


def test_a_hub_bounds_its_roles():
    files, binding = role(required=["issues.read"]), "capabilities: {issues.read: [session_search]}"
    assert refusal(files, "", binding)["related"][1]["line"] == 3
    assert refusal(files, allowedCapabilities=["issues.read"])["code"] == "unbound-capability"
    made = entry(files, "", binding, allowedCapabilities=["issues.read"])
    assert made.child.tools == ("session_search", "skill")


def test_a_shell_is_judged_by_all_its_powers():
    def shell(**options):
        return role(required=["shell.execute"], **options)

    assert "bash" in entry(shell(), allowedCapabilities=SHELL).child.tools
    assert "also has the power" in refusal(shell(), allowedCapabilities=SHELL[:1])["message"]
    for files in (
        shell(denied=["network.fetch"]),
        shell(isolation={"network": "denied"}),
        shell(isolation={"filesystem": "read-only"}),
    ):
        assert "ruled out by the role" in refusal(files, allowedCapabilities=SHELL)["message"]

    def ask(manifest):
        manifest["spec"]["capabilities"]["optional"][0]["approval"] = "ask"

    for files in (
        shell(isolation={"network": "approval-required"}),
        shell(optional=["source-control.write"], edit=ask),
    ):
        assert refusal(files, allowedCapabilities=SHELL)["code"] == "approval-required"
        made = entry(files, "approve: [shell.execute]", allowedCapabilities=SHELL)
        assert made.role.approved_in_advance == ("shell.execute",)


def needs_a_secret(manifest):
    manifest["spec"]["secrets"] = [{"name": "TOKEN", "purpose": "To sign in.", "required": True}]


@pytest.mark.parametrize(
    "files",
    [
        role(isolation={"scope": "process"}),
        role(isolation={"network": "allowlisted", "allowedHosts": ["example.com"]}),
        role(optional=["secrets.use"], edit=needs_a_secret),
    ],
)
def test_what_dsh_cannot_enforce_is_refused(files):
    assert refusal(files)["code"] == "unenforceable-role"


def test_a_gate_refuses_the_role_unless_the_entry_does_without_the_tool():
    for tool, code in (("grep", "capability-not-allowed"), ("skill", "tool-denied")):
        gate = f"gates: {{g: {{tools: [{tool}], appliesTo: children}}}}"
        assert errors(body(role(), "", gate)) == [(code, 4)]
        made = entry(role(), f"denyTools: [{tool}]", gate)
        assert {*made.child.tools} == {*READ, "skill"} - {tool}
        assert bool(made.role.skills) == (tool != "skill")


def test_limits_combine_by_minimum():
    files = role(limits={"maxTurns": 12, "timeoutSeconds": 60, "maxOutputBytes": 2048})
    made = entry(files, "limits: {maxTurns: 50, timeoutSeconds: 30, maxTokens: 900}")
    assert made.child.limits == Limits(12, 30, 900, 2048)


def test_a_skill_has_its_own_files_and_no_others():
    extra = ["skills/a/more/x.md", "skills/a/x.png", "skills/a-b/y.md", "z.md"]
    made = entry(role(skills=["a"], files=dict.fromkeys(extra, "{{x}}"), mode="replace"))
    [skill] = made.role.skills.values()
    assert sorted(skill.files) == ["SKILL.md", "more/x.md"]
    assert (skill.files["more/x.md"].render(), skill.images) == ("{{x}}", {"x.png": "e3t4fX0="})
    assert made.role.prompt_mode == "replace"


def test_a_role_with_no_skills_has_no_skill_tool():
    assert entry(role(skills=[])).child.tools == READ


def test_a_role_that_denies_messages_does_not_reply():
    assert entry(role()).child.replies
    assert not entry(role(required=[], denied=["room.message"])).child.replies


def test_a_path_hub_is_read_in_place_and_held_to_its_settings():
    assert entry(role(), f"digest: '{digest_of(role())}'").role.archive_sha256 is None
    assert not Path(".obagent").exists()
    assert (
        refusal(role(prompt="Other."), f"digest: '{digest_of(role())}'")["code"]
        == "digest-mismatch"
    )
    assert refusal(role(), revoked=[digest_of(role())])["code"] == "revoked-role"
    assert refusal(role(), trustedPublishers=[])["code"] == "untrusted-role"


def test_a_path_hub_may_group_its_roles_by_publisher():
    write_role(role(), "roles/com.example/scribe")
    write("roles/README.md", "Our roles.")
    text = path_hub() + "entries: {scribe: {role: team/scribe}}"
    assert compiled(text).entries["scribe"].role.bundle_digest == digest_of(role())
    write_role(role(), "roles/org.other/scribe")
    assert errors(text) == [("invalid-role", 4)]


def test_all_wrong_names_are_reported_in_one_run():
    write_role(role("other"), "roles/misnamed")
    Path("roles/linked").symlink_to(write_role(role("linked"), Path.home() / "linked").absolute())
    names = ("taem/scribe", "team/scirbe", "team/scribe@2.0.0", "team/linked", "team/misnamed")
    text = "".join(f"  entry_{number}: {{role: {name}}}\n" for number, name in enumerate(names))
    found = diagnostics(policy(path_hub(role()) + "entries:\n" + text))
    assert [(row["code"], row["help"]) for row in found] == snapshot(
        [
            ("unknown-hub", "did you mean `team`?"),
            ("unknown-role", "did you mean `scribe`?"),
            (
                "unknown-version",
                "write `@1.0.0`; a hub offers one version of a role at a time",
            ),
            ("unknown-role", "see what there is with `obagent hub list`"),
            ("invalid-role", "rename the folder, or the role"),
        ]
    )
