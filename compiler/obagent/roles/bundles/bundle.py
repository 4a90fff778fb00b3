"""A role's files, checked against every rule of the format, with their digests."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from typing import Any

import msgspec

from obagent.diagnostics import Diagnostic, Position, Refusal, refusal
from obagent.roles.bundles.canonical import WHITESPACE, depth_first_key, digest_of
from obagent.roles.bundles.documents import read_document
from obagent.roles.bundles.files import LOCK, MANIFEST, Files, hashed_files
from obagent.roles.bundles.manifest import Manifest, Metadata, invalid, read_manifest, repeats
from obagent.source.node import Node
from obagent.source.text import Source, decode
from obagent.source.yaml import parse_yaml

MAX_FRONT_MATTER = 32_000


class Bundle(msgspec.Struct, frozen=True, kw_only=True):
    manifest: Manifest
    written: Node  # The manifest with its positions.
    files: Files  # Only those that the digest covers.
    prompt: str
    skill_descriptions: dict[str, str]
    manifest_digest: str
    digest: str
    lock: dict[str, Any]  # What bundle.lock.json must hold.

    @property
    def metadata(self) -> Metadata:
        return self.manifest.metadata


def load_bundle(files: Files, where: str) -> Bundle:
    """Verify the role whose folder or archive is named `where`, and its lock if it has one."""
    kept = hashed_files(files, where)

    def source(path: str, named_by: Node | None = None) -> Source:
        if path not in kept:
            raise missing(where, path, named_by)
        return decode(f"{where}/{path}", kept[path])

    manifest, written = read_manifest(source(MANIFEST))
    spec, metadata = manifest.spec, manifest.metadata
    prompt_path = written.nearest("spec", "prompt", "path")
    if not (prompt := source(spec.prompt.path, prompt_path).text.strip(WHITESPACE)):
        raise Refusal(invalid(prompt_path, "the prompt is blank", "write the role's instructions"))
    descriptions = {}
    for skill, node in zip(spec.skills, written.nearest("spec", "skills").items, strict=True):
        path = f"{skill.path}/SKILL.md"
        page = source(path, node.fields["path"])
        descriptions[skill.name] = _skill_description(page, kept[path], skill.name)
    suite = source(spec.evals.path, written.nearest("spec", "evals", "path"))
    if mistakes := [*islice(_suite_mistakes(read_document(suite, "role-evals"), metadata), 20)]:
        raise Refusal(*mistakes)

    claimed = read_lock(files)
    role = {"id": metadata.id, "version": metadata.version}
    role["manifestDigest"] = digest_of(written.data)
    content = {"role": role, "files": _file_list(kept, claimed)}
    digest = digest_of(content)
    lock = {"lockVersion": 1, "bundleDigest": digest, **content}
    if LOCK in files and claimed != lock:
        raise _lock_mismatch(kept, claimed, where)
    return Bundle(
        manifest=manifest,
        written=written,
        files=kept,
        prompt=prompt,
        skill_descriptions=descriptions,
        manifest_digest=role["manifestDigest"],
        digest=digest,
        lock=lock,
    )


def load_locked_bundle(files: Files, where: str) -> Bundle:
    """Verify a role that was published, and so must have a lock."""
    if LOCK not in files:
        raise missing(where, LOCK)
    return load_bundle(files, where)


def missing(where: str, path: str, named_by: Node | None = None) -> Refusal:
    at = named_by.at if named_by else Position(where)
    message = f"the role has no file `{path}`"
    return refusal("invalid-role", message, at, "add the file")


def read_lock(files: Files) -> Any:
    """Return what the lock says; None if there is none, or it is not JSON."""
    try:
        return msgspec.json.decode(files.get(LOCK, b""))
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def locked_hashes(lock: Any) -> dict[str, object]:
    """Return each path in a lock with its hash, in order; nothing, if the lock is malformed."""
    try:
        return {str(row["path"]): row["sha256"] for row in lock["files"]}
    except (TypeError, KeyError):
        return {}


def _file_list(files: Files, claimed: Any) -> list[dict[str, object]]:
    order = sorted(files, key=depth_first_key)
    # Only ICU knows the order of other names. The digest covers it, so the lock's can be taken.
    if not "".join(files).isascii() and (locked := locked_hashes(claimed)).keys() == files.keys():
        order = [*locked]
    return [
        {"path": path, "size": len(files[path]), "sha256": sha256(files[path]).hexdigest()}
        for path in order
    ]


def _lock_mismatch(files: Files, claimed: Any, where: str) -> Refusal:
    locked = locked_hashes(claimed)
    actual = {path: sha256(data).hexdigest() for path, data in files.items()}
    changed = sorted(path for path in actual | locked if actual.get(path) != locked.get(path))
    path, message = LOCK, f"`{LOCK}` does not describe this role"
    if locked and changed:
        path = changed[0][:200]
        how = "added" if path not in locked else "changed" if path in actual else "removed"
        message = f"`{path}` was {how} after the role was locked"
    help = f"restore the file; in a role of your own, delete `{LOCK}`"
    at = Position(f"{where}/{path}")
    return refusal("digest-mismatch", message, at, help)


def _skill_description(page: Source, data: bytes, name: str) -> str:
    found = re.match(r"(---\r?\n.*?)\r?\n---(\r?\n|\Z)", page.text, re.DOTALL)
    if not found or not data.startswith(b"---"):
        message = "a skill must open with YAML between `---` lines"
        help = "put `name` and `description` there; the lines hold no space or byte-order mark"
        raise Refusal(invalid(Node(None, page, 0, 0), message, help))
    if len(found[1]) > MAX_FRONT_MATTER:
        message = f"a skill's front matter has at most {MAX_FRONT_MATTER:,} characters"
        raise refusal("limit-exceeded", message, Position(page.name), "move text into the body")
    front = parse_yaml(Source(page.name, found[1]), merge_keys=False, keep_tags=True)
    if front.nearest("name").data != name or not front.fields:
        message = "the skill's `name` must be as in role.yaml"
        raise Refusal(invalid(front.nearest("name"), message, f"write `name: {name}`"))
    node = front.nearest("description")
    if not isinstance(node.data, str) or not node.data.strip(WHITESPACE):
        raise Refusal(invalid(node, "the skill needs a `description`", "say when to use it"))
    return node.data.strip(WHITESPACE)


def _suite_mistakes(suite: Node, metadata: Metadata) -> Iterator[Diagnostic]:
    for key, value in (("role", metadata.id), ("version", metadata.version)):
        if (node := suite.nearest("metadata", key)).data != value:
            yield invalid(node, f"the suite's `{key}` must be as in role.yaml", f"write `{value}`")
    cases = suite.fields["cases"]
    yield from repeats(cases.items, "id")
    for case in cases.items:
        if not (prompt := case.nearest("input", "prompt")).data.strip(WHITESPACE):
            yield invalid(prompt, "the case's prompt is blank", "write what the role is asked")
    for category in {"positive", "adversarial"} - {case["category"] for case in cases.data}:
        message = f"the suite has no `{category}` case"
        yield invalid(cases.key or cases, message, "add one")
