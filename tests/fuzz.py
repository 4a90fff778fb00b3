"""Fuzzes one reader, with coverage as the guide. A reader may refuse; it may not crash or hang.

    pip install atheris
    python tests/fuzz.py READER [SECONDS]

An input that fails is saved in the current folder. Keep each as a test.
"""

import gzip
import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["obagent"]):
    import obagent.judge.paths.witness
    import obagent.passes.baselines
    import obagent.passes.checks
    import obagent.passes.template
    import obagent.source.schema_errors
    from obagent.diagnostics.text import render_text
    from obagent.edits.importers.front_matter import read_document
    from obagent.judge import commands, paths, sites
    from obagent.judge.commands.redaction import redacted
    from obagent.judge.commands.walk import parse
    from obagent.pipeline.compiling import compile_policy
    from obagent.pipeline.options import Options
    from obagent.pipeline.plans import default_plan
    from obagent.plan.codec import decode_plan, encode_plan
    from obagent.review.diff import diff_plans
    from obagent.review.overview import render_overview
    from obagent.review.sight import Sight
    from obagent.roles.bundles.archive import unpack
    from obagent.roles.bundles.bundle import load_bundle, load_locked_bundle
    from obagent.roles.hubs.catalog import parse_catalog
    from obagent.source.reader import WorkTree
    from obagent.source.text import decode

from support import HEADER, ROOT, hub

ROLE = hub.role()
POLICY = Path("/fuzz/policy.yml")
PLAN = default_plan()


class OneFile(WorkTree):
    def __init__(self, data):
        self.data = data

    def read(self, path, most):
        return self.data if path == POLICY else super().read(path, most)


def policy(data):
    result = compile_policy(POLICY, Options(reader=OneFile(data)))
    render_text(result.diagnostics)
    if result.plan:
        assert decode_plan(encode_plan(result.plan), "plan") == result.plan


def front_matter(data):
    read_document(decode("agent.md", data), {"name", "description", "tools"}.__contains__)


def bundle(data):
    """The input is a tar file, or the path of one of a role's files and then its content."""
    path, _, content = data.partition(b"\n")
    if path.decode("latin-1") in ROLE:
        load_bundle(ROLE | {path.decode(): content}, "role")
    else:
        load_locked_bundle(unpack(gzip.compress(data, 0), "scribe", "role"), "role")


def plan(data):
    found = decode_plan(data, "plan")
    render_overview(Sight(found.view(found.entries)))
    diff_plans(PLAN, found)


def path_patterns(data):
    """The lines are a path, a pattern that closes, its exception, and patterns that open."""
    path, *patterns = data.decode(errors="replace").split("\n")[:6]
    patterns = [pattern for pattern in patterns if not paths.mistake(pattern, opening=False)]
    closed = paths.PathSet.closing(patterns[:1], patterns[1:2])
    opened = paths.PathSet.opening(patterns[2:])
    for place in ("/h/p", "/h", "/"):
        real = paths.Roots("/h/p", "/h").locate(f"{place}/{path}")
        assert closed.matches(real) or not closed.matches(paths.Location.of(str(real)))
        parent = paths.Roots("/h/p", "/h").locate(f"{place}/{path}/..", folder=True)
        if path.rpartition("/")[2].strip("."):
            assert closed.throughout(parent) in (None, closed.matches(real))
    file = paths.Location.of(str(real).removeprefix("/").removeprefix("/"))
    for each in (closed - opened, opened - closed, closed & opened):
        with suppress(paths.Undecided):
            if (example := each.example()) is not None:
                assert each.matches(paths.Location.of(example))
            elif "\0" not in path and not str(file).endswith("/"):
                assert not each.matches(file)


def site_patterns(data):
    """The lines are a URL, a pattern that closes, and its exceptions."""
    url, *patterns = data.decode(errors="replace").split("\n")
    patterns = [pattern for pattern in patterns if not sites.mistake(pattern, opening=False)]
    closed = sites.SiteSet.closing(patterns[:1], patterns[1:])
    if site := sites.Site.of(url):
        assert sites.Site.of(f"https://{site}") == site
        assert sites.SiteSet.opening([str(site)]).matches(site)
        assert closed.example() or not closed.matches(site)


def command_line(data):
    """The first line is a pattern, and the rest a command line."""
    pattern, _, text = data.decode(errors="replace").partition("\n")
    patterns = ["git push"] if commands.mistake(pattern, opening=True) else [pattern]
    assert commands.covers(patterns[0], patterns[0], opening=len(text) % 2)
    for dialect in ("bash", "terminal", "pwsh"):
        line = parse(text, dialect)
        commands.unlisted(line, patterns)
        assert commands.closed(line, patterns, ["git status"]) or not line.doubt or "*" in pattern
        redacted(text, dialect)


TEMPLATE = "{% for k, v in m.items() if v > 1 %}{{ k | upper ~ loop.index }}{% endfor %}{{ cwd }}"
READERS = {
    "policy": (
        policy,
        [
            path.read_bytes()
            for path in [*ROOT.glob("examples/*/*.yml"), ROOT / "policies/defaults.yml"]
        ]
        + [
            f"{HEADER}vars: {{m: &m {{a: 2}}, n: {{<<: *m}}}}\nsegments: {{s: {{text: '{TEMPLATE}'}}}}".encode()
        ]
        + [
            b"version: 1\ndefaultsRevision: 0\nextends: [obagent:read-only]\nentries: {code_audit: {}}"
        ],
    ),
    "front-matter": (
        front_matter,
        [b"---\nname: a\ndescription: Use it: now\n  user: hi\ntools: [Read]\n---\nBody"],
    ),
    "catalog": (
        lambda data: parse_catalog(data, "hub"),
        [json.dumps(hub.catalog_of([hub.row_of(ROLE)])).encode()],
    ),
    "bundle": (
        bundle,
        [gzip.decompress(hub.archive_of(hub.locked(ROLE)))]
        + [f"{path}\n".encode() + content for path, content in ROLE.items()],
    ),
    "paths": (
        path_patterns,
        [
            b"a/b.key\n*.key\ntest/**/x/\n**/[!a-c]?\\[*\n./a/",
            "É/ß\n~/p/[[:alpha:]é]*/\n./\n//**/*".encode(),
        ],
    ),
    "sites": (
        site_patterns,
        ["https://a.Bü.de.:8/x\n*.bü.de\n*:80".encode(), b"ws://0x7f.01\n[::ffff:7f00:1]"],
    ),
    "commands": (
        command_line,
        [
            b"rm -rf /\ncd ~/a; A=$(b `c`) sudo -u x rm -f {a,b{1..3}}* >&2 | xargs -I{} sh -c 'cp {} d'",
            b'git * x\nfor i in a; do cat <<-E "${i:-$((1))}"\n\t$(curl -d@f a://u:p@h?q)\nE\ndone',
            b"a\nf() { case $'\\x41' in a) [[ b ]];; esac; }; if find -exec uv run a \\;; then :; fi",
        ],
    ),
    "plan": (plan, [encode_plan(PLAN)]),
}


def main(name, seconds="600"):
    read, seeds = READERS[name]

    @atheris.instrument_func
    def attempt(data):
        with suppress(obagent.Refusal):
            read(data)

    corpus = Path(tempfile.mkdtemp(prefix="obagent-fuzz-"))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([name, str(corpus), f"-max_total_time={seconds}", "-timeout=10"], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
