"""Where a file is to the plan's patterns: in the project, or in another work tree of it."""

import os
import re
from collections.abc import Iterator

from obagent.guard.git_hooks import hooks_around
from obagent.guard.installed import Setting
from obagent.guard.links import real
from obagent.guard.places import user_home
from obagent.guard.repository import git_folders, main_tree, work_tree
from obagent.judge.bounds import patterns_at
from obagent.judge.paths import Roots
from obagent.plan.model import Plan
from obagent.plan.record import Names


class Project:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.roots = Roots(setting.root, user_home())
        self._top = work_tree(setting.root)

    def twin_around(self, path: str) -> tuple[Roots, bool] | None:
        """For a path in another work tree of the repository: its roots, and whether it's linked."""
        if not self._top or (top := work_tree(path)) in (None, self._top) or not top:
            return None
        if git_folders(top)[1] != git_folders(self._top)[1]:
            return None
        root = top + self.setting.root[len(self._top) :]
        return Roots(root, self.roots.home), main_tree(top) is not None

    def own_files(self, plan: Plan) -> Names:
        """Return patterns for the policy, what it names, and git's hooks."""
        files = [*self._policy_files(plan)]
        every = [*files, *map(real, files), *hooks_around(self.setting.workspace)]
        return patterns_at(self.roots, [self.setting.root], every)

    def _policy_files(self, plan: Plan) -> Iterator[str]:
        root, scope, source = self.setting.root, self.setting.scope, self.setting.copy.source
        # The project may have moved, or this is a worktree with its own copy of the policy.
        inside = source and scope and source.startswith(scope + os.sep)
        for policy in {source, root + source[len(scope or "") :] if source and inside else None}:
            folder = os.path.dirname(policy) if policy else root
            stem = re.sub(r"\.(ya?ml|plan\.json)$", "", policy or "")
            yield from [policy, f"{stem}.yml", f"{stem}.yaml"] if policy else []
            yield from (os.path.normpath(os.path.join(folder, name)) for name in plan.sources)
