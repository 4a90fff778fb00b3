"""A `path` hub: a folder of role folders, read in place."""

from codecs import BOM_UTF8
from hashlib import sha256
from pathlib import Path

from obagent.diagnostics import Diagnostic, Refusal, Related, refusal
from obagent.roles.bundles.bundle import Bundle, load_bundle, locked_hashes, read_lock
from obagent.roles.bundles.files import MANIFEST, is_text, read_folder
from obagent.roles.bundles.manifest import invalid
from obagent.source.reader import Reader, display_name


def role_folders(hub: Path, reader: Reader) -> dict[str, Path]:
    """Find each role by its folder's name: in `hub`, or one level down, under its publisher."""
    found: dict[str, Path] = {}

    def search(folder: Path) -> None:
        items = sorted(reader.list(folder), key=lambda item: item.name)
        if folder != hub and any(item.name == MANIFEST for item in items):
            if found.setdefault(folder.name, folder) != folder:
                raise _twice(found[folder.name], folder)
        elif hub in (folder, folder.parent):
            for item in items:
                if item.kind == "folder" and not item.name.startswith("."):
                    search(folder / item.name)

    try:
        search(hub)
    except OSError as error:
        message = f"the hub's folder `{display_name(hub)}` can't be read: "
        message += str(error.strerror).lower()
        help = "check `path`; it is relative to the file that holds it"
        raise refusal("unreadable-file", message, None, help) from None
    return found


def read_role(folder: Path, reader: Reader) -> Bundle:
    """Read a role as its author means it, whatever git or an editor did to its line ends."""
    where = display_name(folder)
    files = read_folder(folder, where, reader)
    locked = locked_hashes(read_lock(files))
    for path, data in files.items():
        if is_text(path) and (not locked or locked.get(path) != sha256(data).hexdigest()):
            files[path] = data.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
    bundle = load_bundle(files, where)
    if bundle.metadata.name != folder.name:
        message = f"the role in the folder `{folder.name}` must have that name"
        node = bundle.written.nearest("metadata", "name")
        raise Refusal(invalid(node, message, "rename the folder, or the role"))
    return bundle


def _twice(first: Path, second: Path) -> Refusal:
    return Refusal(
        Diagnostic(
            code="invalid-role",
            message=f"the hub has two roles named `{first.name}`",
            related=tuple(Related(f"one is in `{display_name(one)}`") for one in (first, second)),
            help="rename one of them",
        )
    )
