"""Random policies, as plain data. Most compile; `build` gives None for those that do not."""

import json
from copy import deepcopy

from hypothesis import strategies as st

from obagent.pipeline.compiling import compile_policy
from support import write

MCP_TOOLS = ["mcp__gh__get", "mcp__gh__list", "mcp__gh__create"]
BASE = {
    "version": 1,
    "defaultsRevision": 6,
    "host": {"tools": MCP_TOOLS},
    "capabilities": {"issues.read": MCP_TOOLS[:2], "issues.write": MCP_TOOLS[2:]},
}
CAPABILITIES = [
    *("filesystem.read", "filesystem.write", "shell.execute", "network.fetch", "web.search"),
    *("source-control.read", "issues.read", "issues.write"),
]
PATTERNS = [
    *("read", "write", "edit", "bash", "web_fetch", "git_read", "skill", "send_message"),
    *("web_*", "job_*", "mcp__*", "mcp__gh__*", "mcp__gh__create", "workflow", "subagent_gen*"),
]
MODELS = ["acme/small", "acme/large", "other/one"]
OWN_IDS = ["scout", "fixer"]


def some(values, least=0, most=3):
    return st.lists(st.sampled_from(values), min_size=least, max_size=most, unique=True)


def keys(**optional):
    return st.fixed_dictionaries({}, optional=optional)


def merged(*parts):
    return st.tuples(*parts).map(lambda maps: {k: v for each in maps for k, v in each.items()})


def without(values):
    """Allowlists that leave out little, so that most policies still compile."""
    return some(values, most=2).map(lambda gone: [value for value in values if value not in gone])


gates = merged(
    st.fixed_dictionaries({"tools": some(PATTERNS, 1, 2)})
    | st.fixed_dictionaries({"capabilities": some(CAPABILITIES, 1, 2)}),
    keys(
        action=st.sampled_from(["deny", "ask", "select"]),
        appliesTo=st.sampled_from(["all", "main", "children"]),
        **{"except": some(PATTERNS, most=1)},
    ),
)
PATHS = ["docs/", "./docs/api/", "*.key", "secrets/", "./src/a.py", "~/notes/", "**/tmp/"]
SITES = ["*", "example.com", "*.example.com", "docs.example.com", "example.org:443"]
COMMANDS = ["git", "git push", "npm test", "rm -rf"]
_VERBS = {"read": PATHS, "write": PATHS, "fetch": SITES, "run": COMMANDS}


def _rule(verb):
    own = st.fixed_dictionaries({verb: some(_VERBS[verb], 1, 2)})
    whom = ["all", "main", "children", ["general"], ["main", "code*"], ["host-children"]]
    return merged(
        own,
        keys(action=st.sampled_from(["deny", "ask"]), appliesTo=st.sampled_from(whom)),
        keys(**{"except": some(_VERBS[verb], most=1)}),
        keys() if verb == "run" else keys(sandbox=st.booleans()),
    )


rules = st.one_of(*map(_rule, _VERBS))
only = keys(**{verb: some(patterns, most=2) for verb, patterns in _VERBS.items()})
allowlists = keys(
    capabilities=without([*CAPABILITIES, "source-control.write"]),
    readOnlyTools=without(["read", "glob", "git_read", "web_search", "mcp__gh__get"]),
    models=some(["*", "acme/*", *MODELS], 1),
    paths=some(["/opt", "/opt/docs", "~/notes", "../common"]),
)
switches = keys(selected=st.booleans(), disabled=st.sampled_from([False, False, True]))
child_keys = merged(
    switches,
    keys(permission=st.sampled_from(["readonly", "full"]))
    | keys(capabilities=some(CAPABILITIES, most=2)),
    keys(
        modes=some(["one-shot", "continuable"], 1),
        context=st.sampled_from(["fresh", "fork"]),
        model=st.sampled_from(MODELS),
        denyTools=some(PATTERNS[:-1], most=2),
        limits=keys(maxTurns=st.integers(1, 3), timeoutSeconds=st.integers(1, 3)),
    ),
)
texts = st.fixed_dictionaries(
    {key: st.sampled_from(["A.", "B.\nC."]) for key in ("when", "persona")}
)
entries = keys(
    **dict.fromkeys(OWN_IDS, merged(texts, child_keys)),
    **dict.fromkeys(["code_review", "general"], child_keys),
    **dict.fromkeys(["workflow", "subagent_native", "agent_authoring", "agents_control"], switches),
)
sections = {
    "allowlists": allowlists,
    "gates": merged(
        keys(one=gates, two=gates),
        keys(agents=keys(disabled=st.booleans(), **{"except": some(["workflow", "subagent"])})),
    ),
    "entries": entries,
    "segments": keys(rules=st.fixed_dictionaries({"text": st.sampled_from(["A.", "B."])})),
    "session": keys(
        enabled=st.booleans(),
        locked=st.booleans(),
        childReplyToParent=st.booleans(),
        presets=keys(work=some(["code_review", "general", "workflow"])),
    ),
    "authoring": keys(
        enabled=st.booleans(),
        scope=st.sampled_from(["own", "all"]),
        maxEntries=st.integers(0, 3),
        capabilities=some(["filesystem.read", "filesystem.write", "web.search"]),
    ),
}
policies = merged(st.just(BASE), keys(**sections))


def build(data, path="policy.yml", options=None):
    """Compile a policy given as data."""
    return compile_policy(write(path, json.dumps(data)), options).plan


def leaves(data, path=()):
    for key, value in data.items():
        yield (*path, key)
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))


def grafted(data, donor, path):
    """Return `data` with what `donor` has at `path`, which may be nothing."""
    result = target = deepcopy(data)
    for key in path[:-1]:
        target, donor = target.setdefault(key, {}), donor.get(key, {})
    target.pop(path[-1], None)
    if path[-1] in donor:
        target[path[-1]] = donor[path[-1]]
    return result
