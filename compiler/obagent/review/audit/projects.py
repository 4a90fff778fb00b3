"""Which logged calls belong to a project. Its linked worktrees are part of it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from obagent.diagnostics import Refusal
from obagent.guard.audit.record import Logged
from obagent.guard.installed import Installed
from obagent.guard.links import real
from obagent.guard.repository import main_tree, work_tree
from obagent.hosts.adapter import Adapter
from obagent.pipeline.plans import plan_path
from obagent.review.audit.logs import is_folder_name


class Projects:
    """The project of a folder on each host, and any whose plan came from one of `policies`."""

    def __init__(
        self, folder: Path, hosts: Iterable[Adapter], policies: Collection[Path] = ()
    ) -> None:
        self._indexes = dict(_indexes(hosts))
        self._folder = _in_main_tree(str(folder.absolute()))
        self._plans = {_plan_of(str(policy.absolute())) for policy in policies}
        self._known: dict[tuple[str, str], bool] = {}

    def holds(self, call: Logged) -> bool:
        key = call.host, call.project
        if key not in self._known:
            self._known[key] = is_folder_name(call.project) and self._holds(*key)
        return self._known[key]

    def way_to_folder(self) -> str:
        """Return the folder's path from its project's root."""
        hosts = [name for name, index in self._indexes.items() if index] or [""]
        return os.path.relpath(self._folder, max(map(self._root, hosts), key=len))

    def _root(self, host: str) -> str:
        setting = (index := self._indexes.get(host)) and index.setting_of(self._folder)
        return setting.root if setting else work_tree(self._folder) or self._folder

    def _holds(self, host: str, project: str) -> bool:
        index, project = self._indexes.get(host), _in_main_tree(project)
        theirs = index and index.setting_of(project)
        if theirs and theirs.copy.source and _plan_of(theirs.copy.source) in self._plans:
            return True
        return project == self._root(host)


def _indexes(hosts: Iterable[Adapter]) -> Iterator[tuple[str, Installed | None]]:
    for host in hosts:
        with suppress(Refusal):  # `host status` reports a damaged install.
            yield host.table.name, host.state.read_index()


def _in_main_tree(path: str) -> str:
    path = real(path)
    top = work_tree(path)
    return main + path[len(top) :] if top and (main := main_tree(top)) else path


def _plan_of(file: str) -> Path:
    path = Path(_in_main_tree(file))
    return path if path.name.endswith(".plan.json") else plan_path(path)
