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
from obagent.source.git import git

MOST_SUMMARY_BYTES = 1_000_000  # GitHub drops a step's whole summary once it passes 1 MiB.


class Review(NamedTuple):
    policy: Path
    sound: bool  # It compiles, to the plan that is committed.
    widens: bool
    markdown: str


def main() -> bool:
    """Say whether the step passes."""
    fail_on = os.environ["INPUT_FAIL_ON"].strip()
    if fail_on not in ("widen", "never"):
        raise wrong_input(f"`fail-on` can't be `{fail_on}`", "write `widen` or `never`")
    base = base_commit()
    reviews = [review(policy, base) for policy in policies(base)]
    widened = [each.policy for each in reviews if each.widens]
    append("GITHUB_STEP_SUMMARY", summary(reviews, base))
    append("GITHUB_OUTPUT", f"widened={json.dumps(bool(widened))}\n")
    for policy in widened:
        annotate(
            Diagnostic(
                code="policy-widened",
                severity="error" if fail_on == "widen" else "warning",
                message="this change may let an agent do more than before",
                at=Position(policy.as_posix()),
                help="read the job's summary",
            )
        )
    return all(each.sound for each in reviews) and not (widened and fail_on == "widen")


def base_commit() -> str:
    """Return the commit to compare with. A shallow checkout lacks it, so it may be fetched."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    name = os.environ["INPUT_BASE"].strip() or base_of(event)
    if name is None:
        return fetch("HEAD")  # The remote's, which is its default branch.
    try:
        return commit(name)
    except BrokenEnvironment:
        return fetch(name.removeprefix("origin/"))


def base_of(event: dict[str, Any]) -> str | None:
    if "merge_group" in event:
        return str(event["merge_group"]["base_sha"])
    if "pull_request" not in event:
        before = event.get("before", "")
        return before if before.strip("0") else None  # A new branch has only zeros there.
    request = event["pull_request"]
    # Unlike `HEAD^`, the commit's own text names its parents in a shallow checkout too.
    header = here("cat-file", "commit", "HEAD").partition("\n\n")[0]
    parents = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    if parents[1:] == [request["head"]["sha"]]:
        return parents[0]  # GitHub's trial merge, whose base can be newer than the event's.
    if commit("HEAD") == request["head"]["sha"]:
        return str(request["base"]["sha"])
    raise wrong_input(
        "the checkout is neither this pull request's merge nor its head",
        "run on `pull_request`, not `pull_request_target`, or say what to compare with in `base`",
    )


def commit(name: str) -> str:
    return here("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()


def fetch(name: str) -> str:
    # `--depth` would cut the history of a full checkout, which later steps may need.
    shallow = here("rev-parse", "--is-shallow-repository").strip() == "true"
    git(
        Path(),
        *("fetch", "--no-tags", *(["--depth=1"] if shallow else []), "--", "origin", name),
        failure=f"the revision to compare with, `{name}`, can't be fetched",
        help="give actions/checkout `fetch-depth: 0`, or name another revision in `base`",
    )
    return commit("FETCH_HEAD")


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
    # Plans are what runs, and an old one still loads where its policy no longer compiles.
    file = str(plan_path(policy) if sound else policy)
    diff = obagent("diff", f"--base={base}", "--format=markdown", "--fail-on=widen", "--", file)
    failure = "" if sound else "> [!CAUTION]\n> This policy fails its check. The log says why.\n\n"
    unknown = "**Could not be compared,** which counts as widening. The log says why.\n"
    return Review(policy, sound, diff.returncode != 0, failure + (diff.stdout or unknown))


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


def here(*arguments: str) -> str:
    help = "run actions/checkout first, and point `working-directory` into the checkout"
    return git(Path(), *arguments, failure=f"`git {arguments[0]}` failed", help=help)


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
