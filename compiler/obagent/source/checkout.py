"""Finds commits in a CI job's checkout, which may be shallow. Fetching only adds to its history."""

from contextlib import suppress
from pathlib import Path

from obagent.diagnostics import BrokenEnvironment
from obagent.source.git import git


def here(*arguments: str) -> str:
    help = "run actions/checkout first, and point `working-directory` into the checkout"
    return git(Path(), *arguments, failure=f"`git {arguments[0]}` failed", help=help)


def commit(name: str) -> str:
    return here("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()


def revision(name: str) -> tuple[str, bool]:
    """Return the commit of a name, here or else at `origin`, and whether it is a branch."""
    with suppress(BrokenEnvironment):
        found = commit(name)
        ref = here("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", name)
        return found, ref.startswith(("refs/heads/", "refs/remotes/"))
    return remote_revision(name.removeprefix("origin/"))


def remote_revision(name: str) -> tuple[str, bool]:
    rows = _at_origin(name, "ls-remote", "--", "origin", name, f"{name}^{{}}").splitlines()
    ids = {ref: id for id, ref in (row.split("\t") for row in rows)}
    spellings = (f"{start}{name}" for start in ("", "refs/", "refs/tags/", "refs/heads/"))
    ref = next((each for each in spellings if each in ids), "")
    id = ids.get(f"{ref}^{{}}") or ids.get(ref, name)
    try:
        commit(id)
    except BrokenEnvironment:
        # `--depth` would cut the history behind a commit that is here, and that of a full checkout.
        _at_origin(name, "fetch", "--no-tags", *["--depth=1"] * _is_shallow(), "--", "origin", id)
    return commit(id), ref == "HEAD" or ref.startswith("refs/heads/")


def merge_base(other: str) -> str:
    """Return where the checkout left the history of `other`, or `other` if they share none."""
    head = commit("HEAD")
    for deeper in ("--deepen=50", "--deepen=1000", "--unshallow"):
        found = _common(head, other)
        # History that is cut off on either side could hold a later commit that both have.
        cut = here("rev-list", "--max-parents=0", head, other, f"^{found}") if found else "both"
        if not (cut and _is_shallow()):
            break
        _at_origin(other, "fetch", "--no-tags", deeper, "--", "origin", head, other)
    return _common(head, other) or other


def _common(one: str, other: str) -> str | None:
    with suppress(BrokenEnvironment):
        return here("merge-base", one, other).strip()
    return None


def _is_shallow() -> bool:
    return here("rev-parse", "--is-shallow-repository").strip() == "true"


def _at_origin(name: str, *arguments: str) -> str:
    failure = f"the revision to compare with, `{name}`, can't be fetched"
    help = "give actions/checkout `fetch-depth: 0`, or name another revision in `base`"
    return git(Path(), *arguments, failure=failure, help=help)
