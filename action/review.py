"""The GitHub Action: checks each policy, and writes the change in power to the job's summary."""

import json
import os
import secrets
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from obagent.diagnostics import BrokenEnvironment, Diagnostic, Position, Refusal
from obagent.diagnostics.github import render_github
from obagent.diagnostics.wording import counted
from obagent.pipeline.plans import plan_path
from obagent.review.diff.change import quoted
from obagent.source.checkout import commit, here, merge_base, remote_revision, revision

MOST_SUMMARY_BYTES = 1_000_000  # GitHub drops a step's whole summary once it passes 1 MiB.


class Review(NamedTuple):
    policy: Path
    sound: bool  # It compiles, to the plan that is committed.
    widens: bool
    markdown: str


def main() -> bool:
    """Say whether the step passes."""
    fail_on = os.environ["INPUT_FAIL_ON"].strip()
    if fail_on not in ("widen", "prompt", "never"):
        raise wrong_input(f"`fail-on` can't be `{fail_on}`", "write `widen`, `prompt` or `never`")
    trust_the_checkout()
    base = base_commit()
    reviews = [review(policy, base) for policy in policies(base)]
    widened = [each.policy for each in reviews if each.widens]
    append("GITHUB_STEP_SUMMARY", summary(reviews, base))
    append("GITHUB_OUTPUT", f"widened={json.dumps(bool(widened))}\n")
    for policy in widened:
        annotate(
            Diagnostic(
                code="policy-widened",
                severity="warning" if fail_on == "never" else "error",
                message="this change may let an agent do more than before",
                at=Position(policy.as_posix()),
                help="read the job's summary",
            )
        )
    reworded = [
        each.policy
        for each in reviews
        if fail_on == "prompt"
        and not each.widens
        and compare(each.policy, each.sound, base, "prompt")[0]
    ]
    for policy in reworded:
        message, help = "this change rewrites a prompt", "read the job's summary"
        annotate(
            Diagnostic(
                code="prompt-changed", message=message, at=Position(policy.as_posix()), help=help
            )
        )
    return all(each.sound for each in reviews) and not (
        reworded or (widened and fail_on != "never")
    )


def trust_the_checkout() -> None:
    """In a container job it has another owner, and actions/checkout's own exception is gone."""
    settings = Path(os.environ["RUNNER_TEMP"], "obagent.gitconfig")
    usual = [Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/config"), "~/.gitconfig"]
    files = [os.environ["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in os.environ else usual
    included = "".join(f"path = {json.dumps(str(file), ensure_ascii=False)}\n" for file in files)
    # Git runs on nothing here but the checkout and its submodules.
    settings.write_text(f"[include]\n{included}[safe]\ndirectory = *\n", "utf-8")
    os.environ["GIT_CONFIG_GLOBAL"] = str(settings)


def base_commit() -> str:
    """Return the commit to compare with. What a branch gained since is not this change's doing."""
    if name := os.environ["INPUT_BASE"].strip():
        found, is_branch = revision(name)
        return merge_base(found) if is_branch else found
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "pull_request" in event:
        return base_of(event["pull_request"])
    before = event["merge_group"]["base_sha"] if "merge_group" in event else event.get("before", "")
    if before.strip("0"):  # A new branch has only zeros there.
        return revision(before)[0]
    return merge_base(remote_revision("HEAD")[0])  # The default branch.


def base_of(request: dict[str, Any]) -> str:
    # Unlike `HEAD^`, the commit's own text names its parents in a shallow checkout too.
    header = here("cat-file", "commit", "HEAD").partition("\n\n")[0]
    parents = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    if parents[1:] == [request["head"]["sha"]]:
        return revision(parents[0])[
            0
        ]  # GitHub's trial merge, whose base can be newer than the event's.
    if commit("HEAD") == request["head"]["sha"]:
        return merge_base(revision(request["base"]["sha"])[0])
    raise wrong_input(
        "the checkout is neither this pull request's merge nor its head",
        "run on `pull_request`, not `pull_request_target`, or say what to compare with in `base`",
    )


def policies(base: str) -> list[Path]:
    """Return what each pattern matches now or at the base, so that no deletion goes unseen."""
    patterns = [line.strip() for line in os.environ["INPUT_POLICIES"].splitlines() if line.strip()]
    if not patterns:
        raise wrong_input("`policies` is empty", "list one path or glob pattern a line")
    found: set[str] = set()
    for pattern in patterns:
        names = here("ls-files", "-z", f"--with-tree={base}", "--", f":(glob){pattern}")
        if not names:
            message = f"`{pattern}` in `policies` matches no committed file"
            raise wrong_input(message, "list one path or glob pattern a line")
        found.update(names.split("\0")[:-1])
    return sorted(map(Path, found))


def review(policy: Path, base: str) -> Review:
    sound = check(policy)
    widens, markdown = compare(policy, sound, base, "widen")
    failure = "" if sound else "> [!CAUTION]\n> This policy fails its check. The log says why.\n\n"
    return Review(policy, sound, widens, failure + markdown)


def compare(policy: Path, sound: bool, base: str, fail_on: str) -> tuple[bool, str]:
    """Say whether the change is one to fail on, and what it is."""

    def diff(file: Path) -> subprocess.CompletedProcess[str]:
        options = f"--base={base}", "--format=markdown", f"--fail-on={fail_on}"
        return obagent("diff", *options, "--", str(file))

    # Plans are what runs, and an old one still loads where its policy no longer compiles.
    plans = diff(plan_path(policy) if sound else policy)
    unknown = "**Could not be compared,** which counts as widening. The log says why.\n"
    fails, markdown = plans.returncode != 0, plans.stdout or unknown
    # The base's policy is what was reviewed, and its plan may have been left behind.
    if sound and policy.exists() and (sources := diff(policy)).stdout not in ("", plans.stdout):
        stale = "The base's plan is not what its policy compiles to. Compared with that policy:"
        return (
            fails or sources.returncode != 0,
            f"{markdown}\n> [!NOTE]\n> {stale}\n\n{sources.stdout}",
        )
    return fails, markdown


def check(policy: Path) -> bool:
    """Annotate what is wrong with a policy or its plan, and say whether both are sound."""
    if os.path.lexists(policy):
        baseline = os.environ["INPUT_BASELINE"].strip()
        ceiling = [f"--baseline={baseline}"] if baseline else []
        done = obagent("compile", "--check", "--format=github", *ceiling, "--", str(policy))
        print(done.stdout, end="")
        return done.returncode == 0
    if orphan := os.path.lexists(plan_path(policy)):
        message = "this plan's policy was deleted, so nothing checks it any more"
        at, help = Position(plan_path(policy).as_posix()), "delete the plan too"
        annotate(Diagnostic(code="stale-plan", message=message, at=at, help=help))
    return not orphan


def summary(reviews: list[Review], base: str) -> str:
    text = f"## Agent policy\n\nCompared with `{base[:12]}`.\n"
    ordered = sorted(reviews, key=lambda each: (each.sound, not each.widens))
    for index, each in enumerate(ordered):
        section = f"\n### {quoted(each.policy.as_posix())}\n\n{each.markdown}"
        if len((text + section).encode()) > MOST_SUMMARY_BYTES:
            rest = counted(len(ordered) - index, "more policy", "more policies")
            return f"{text}\n> [!WARNING]\n> No room for {rest}. Run `obagent diff` to see all.\n"
        text += section
    return text


def obagent(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [str(Path(sys.executable).with_name("obagent")), *arguments]
    environment = os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    if done.stderr:
        # This quotes the policy's lines, and the runner obeys `##[…]` anywhere in a line.
        token = secrets.token_hex()
        print(f"::stop-commands::{token}\n{done.stderr.rstrip()}\n::{token}::")
    return done


def wrong_input(message: str, help: str) -> BrokenEnvironment:
    return BrokenEnvironment(Diagnostic(code="invalid-value", message=message, help=help))


def annotate(*diagnostics: Diagnostic) -> None:
    print(render_github(diagnostics), end="")


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except Refusal as refusal:
        annotate(*refusal.diagnostics)
        sys.exit(2)
