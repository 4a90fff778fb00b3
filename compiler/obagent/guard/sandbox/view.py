"""Who may do what at each path. Each layer takes access away, and a path has what all leave."""

import os

from obagent.guard.links import real
from obagent.guard.repository import upwards
from obagent.guard.sandbox.shell import HIDDEN, READ, TMP, WRITE, Access, Layer, Shell
from obagent.judge.territory import contains


class View:
    def __init__(self, shell: Shell) -> None:
        self.layers: list[Layer] = []
        self._capped: Layer = {}
        # /tmp is replaced, but for those of its folders that the work needs.
        needed = (shell.project, shell.home, *(() if shell.hides_tmp else os.get_exec_path()))
        tops = {"/".join(path.split("/")[:3]) for path in needed if contains(TMP, path)} - {TMP}
        around = dict.fromkeys(filter(os.path.isdir, tops), HIDDEN if shell.hides_tmp else READ)
        self._always = {"/", TMP, *around}
        self._host = {"/": READ, TMP: HIDDEN} | around
        self._host |= {} if shell.hides_tmp else {shell.project: READ}
        self._host |= dict.fromkeys(map(real, shell.writable), WRITE)
        self._granted = dict.fromkeys(map(real, shell.shown), READ)
        self._granted |= dict.fromkeys(map(real, shell.shared), WRITE)

    def cap(self, path: str, access: Access) -> None:
        """Unlike in a layer, nothing further in gives access back."""
        self._capped[path] = min(access, self._capped.get(path, WRITE))

    def access(self, path: str) -> Access:
        above = [*upwards(path)]
        left = [_nearest(layer, above, WRITE) for layer in (self._host, *self.layers)]
        left += [self._capped[up] for up in above if up in self._capped]
        return max(min(left), _nearest(self._granted, above, HIDDEN))

    def is_inside_work(self, path: str) -> bool:
        """Whether it lies in a folder that the host lets the shell write, rules aside."""
        return path != "/" and _nearest(self._host, [*upwards(path)][1:], READ) == WRITE

    def mounts(self) -> Layer:
        """Return each path that differs from its folder, outermost first."""
        paths = {*self._host, *self._granted, *self._capped}.union(*self.layers)
        every = {path: self.access(path) for path in sorted(paths)}
        return {
            path: access
            for path, access in every.items()
            if path in self._always
            or (access != self.access(os.path.dirname(path)) and os.path.lexists(path))
        }


def _nearest(layer: Layer, above: list[str], otherwise: Access) -> Access:
    for path in above:
        if path in layer:
            return layer[path]
    return otherwise
