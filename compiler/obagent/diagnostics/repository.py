"""Names files as a code host does: from the top of the repository, with symlinks followed."""

import os
from pathlib import Path


def repository_path(file: str) -> Path | None:
    """Return a relative path, an absolute one for a file elsewhere, or None for what is no file.

    The repository is the current folder's or, where that has none, the file's own.
    """
    if not os.path.isfile(file):  # What ships with obagent has a name such as `obagent:defaults`.
        return None
    path, here = Path(file).resolve(), Path.cwd().resolve()
    folders = (here, *here.parents, *path.parents)
    top = next((folder for folder in folders if (folder / ".git").exists()), here)
    return path.relative_to(top) if path.is_relative_to(top) else path
