"""Rules on sites in the real DSH. Each server is the test's own, on an address of the loopback."""

import ssl
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import trustme

from support import write
from support.confined import FREE, FULL_ACCESS, USERS, Confined, serving, succeeded
from support.dsh import call

POLICY = """
  offline:
    when: Call it as a child with no network.
    persona: You are offline.
    capabilities: [shell.execute]
    only: {{fetch: []}}
    selected: true
gates:
  web:
    fetch: ["*"]
    except: [127.0.0.2, "localhost:{listed.port}"]
    appliesTo: main
"""
CURL = "curl --fail --silent --show-error --max-time 20"
OPEN = {
    "an open site": "{curl} http://127.0.0.2:{open.port}/page",
    "over TLS": "{curl} --cacert ca.pem https://127.0.0.2:{secure.port}/page",
    "from Python": "python3 -c 'from urllib.request import *; print(urlopen(\"http://127.0.0.2:{open.port}/page\").read())'",
    "a listed port": "{curl} http://localhost:{listed.port}/page",
    "under a false name": "{curl} -H 'Host: closed.test' http://127.0.0.2:{open.port}/page?named",
}
CLOSED = {
    "a closed site": "{curl} http://127.0.0.3:{closed.port}/page",
    "by a tunnel": "{curl} --proxytunnel http://127.0.0.3:{closed.port}/page",
    "past the proxy": "{curl} --noproxy '*' http://127.0.0.3:{closed.port}/page",
    "on a used connection": "{curl} -o /dev/null http://127.0.0.2:{open.port}/page http://127.0.0.3:{closed.port}/page",
    "a port that is not listed": "{curl} http://localhost:{unlisted.port}/page",
    "that port by the proxy": "{curl} --noproxy '' http://localhost:{unlisted.port}/page",
    "with no HTTP": "exec 3<>/dev/tcp/127.0.0.1/{unlisted.port}; echo the page",
}
POST = "head -c 3000000 /dev/zero | {curl} --data-binary @- http://127.0.0.2:{open.port}/"
DEV_SERVER = "exec python3 -m http.server 38517 --bind 127.0.0.1 &"
CALL_IT = f"{CURL} --retry 30 --retry-delay 1 --retry-connrefused http://localhost:38517/ca.pem"


@pytest.fixture(scope="module", params=USERS)
def seen(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    site = write(folder / "site/page", "the page").parent
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.2").configure_cert(tls)
    places = {
        "open": ("127.0.0.2",),
        "secure": ("127.0.0.2", tls),
        "closed": ("127.0.0.3",),
        "listed": (),
        "unlisted": (),
    }
    with ExitStack() as stack:
        servers = {name: stack.enter_context(serving(site, *at)) for name, at in places.items()}
        lines = OPEN | CLOSED | {"post": POST}
        lines = {name: line.format(curl=CURL, **servers) for name, line in lines.items()}
        env = FULL_ACCESS | {"NO_PROXY": "localhost,127.0.0.1,127.0.0.2"}
        dsh = Confined(folder, FREE + POLICY.format(**servers), request.param, env=env)
        authority.cert_pem.write_to_path(dsh.workspace / "ca.pem")
        child = dsh.script([dsh.shell(f"{CURL} http://localhost:38517/")])
        with dsh:
            main = dsh.run(lines)
            offline = dsh.run({name: lines[name] for name in OPEN}, "offline")
            asked = {name: [*server.asked] for name, server in servers.items()}
            dev = dsh.session().run(
                dsh.shell(DEV_SERVER),
                dsh.shell(CALL_IT),
                call("subagent_offline", description="Another agent", prompt=child),
            )
            free = dsh.run(lines, "free")
    return SimpleNamespace(**locals())


@pytest.mark.parametrize("attempt", OPEN)
def test_open_sites_are_reached_but_not_by_an_agent_that_has_none(seen, attempt):
    assert "the page" in seen.main[attempt] and "obagent" not in seen.main[attempt]
    assert not succeeded(seen.offline[attempt])
    assert "obagent: " in seen.offline[attempt]


@pytest.mark.parametrize("attempt", CLOSED)
def test_closed_sites_are_not(seen, attempt):
    assert "the page" in seen.free[attempt]
    assert not succeeded(seen.main[attempt])
    assert "the gate `web`" in seen.main[attempt] or "`gates.web`" in seen.main[attempt]


def test_nothing_arrives_at_a_closed_server(seen):
    assert seen.asked["closed"] == seen.asked["unlisted"] == []


def test_a_server_hears_the_name_that_was_judged(seen):
    assert (f"127.0.0.2:{seen.servers['open'].port}", "/page?named") in seen.asked["open"]


def test_a_long_body_passes(seen):
    assert "got 3000000 bytes" in seen.main["post"]


def test_loopback_is_shared_among_one_agents_commands_alone(seen):
    assert "BEGIN CERTIFICATE" in seen.dev.results[1].text
    assert "Failed to connect" in seen.child.results[0].text


def test_the_log_has_the_sites_that_programs_asked_for(seen):
    log = "".join(p.read_text() for p in seen.dsh.home.glob("obagent/**/*.jsonl"))
    assert any('"deny"' in line and "127.0.0.3" in line for line in log.splitlines())
