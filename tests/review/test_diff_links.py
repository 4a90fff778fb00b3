"""`diff` compares listed folders by name. The guard, on a disk with links, must agree."""

from itertools import permutations
from pathlib import Path

from obagent.guard.calls import Caller
from obagent.guard.files import Files
from obagent.guard.installed import Copy, Setting
from obagent.policy.inventory import vocabulary
from obagent.review.diff import diff_plans
from support import compiled, write

LINKS = {
    "shared/latest": "../private",
    "shared/inner": "docs",
    "shared/docs/up": "..",
    "alias": "shared",
    "project/out": "../private",
}
LISTED = [
    *("..", "../shared", "../shared/docs", "../shared/docs/up", "../shared/latest"),
    *("../shared/latest/deep", "../shared/latest/..", "../shared/inner", "../alias"),
    *("../alias/docs", "../alias/latest", "../project", "../project/out", "~", "~/notes"),
]


def test_a_list_of_folders_that_is_not_called_wider_lets_a_child_read_no_more(folder):
    files = ["shared/a", "shared/docs/a", "private/a", "private/deep/a", "project/a", "a"]
    paths = [str(write(folder / name, "x")) for name in files]
    for link, target in LINKS.items():
        Path(link).symlink_to(target)
    Path("~/notes").expanduser().symlink_to(folder / "private")
    paths += [f"{folder / link}/a" for link in LINKS] + [str(Path("~/notes/a").expanduser())]
    project = str(folder / "project")
    caller = Caller(Setting(project, project, Copy.of(b"")), "code_review")
    plans = {listed: compiled(f"allowlists: {{paths: ['{listed}']}}") for listed in LISTED}

    def readable(listed):
        tools = Files(vocabulary(), "/nowhere", "/nowhere", plans[listed], caller)
        return {path for path in paths if tools.read(path, project).verdict == "allow"}

    narrowing = [
        (old, new)
        for old, new in permutations(LISTED, 2)
        if all(change.effect != "widen" for change in diff_plans(plans[old], plans[new]))
    ]
    assert ("../shared", "../shared/latest") in narrowing
    assert readable("../shared/docs") > readable("../project")
    assert [(old, new) for old, new in narrowing if readable(new) - readable(old)] == []
