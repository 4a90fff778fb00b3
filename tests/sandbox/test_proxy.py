"""The proxy on its own: names that lead to this machine, a proxy behind it, and bad requests."""

import socket
from contextlib import closing, contextmanager

import pytest

from obagent.guard.sandbox import proxy
from obagent.guard.sandbox.serving import Server
from obagent.judge.decision import ALLOW, Decision
from obagent.judge.sites import SiteSet
from support import write
from support.confined import serving


@pytest.fixture
def site(folder, monkeypatch):
    """Every name leads to this server, so no question leaves the machine."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: look_up("127.0.0.1", *a, **k))
    for name in ("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    with serving(write(folder / "page", "the page").parent) as server:
        yield server


@contextmanager
def proxying(*patterns):
    is_open = SiteSet.opening(patterns).matches
    closed = Decision("deny", (), "It is closed.")
    answer = proxy.Proxy(lambda at: ALLOW if is_open(at) else closed, is_open, print).serve
    listener = socket.create_server(("127.0.0.1", 0))
    with closing(Server(listener, answer)):
        yield listener.getsockname()


def ask(address, text):
    with socket.socket() as link:
        link.connect(address)
        link.sendall(text.encode())
        return link.makefile().read()


def get(port):
    return f"GET http://docs.test:{port}/page HTTP/1.1\r\nHost: docs.test\r\n\r\n"


def tunnel(port):
    return f"CONNECT docs.test:{port} HTTP/1.1\r\nHost: x\r\n\r\nGET /page HTTP/1.0\r\n\r\n"


@pytest.mark.parametrize("request_for", [get, tunnel])
def test_an_open_name_does_not_open_this_machine(site, request_for):
    with proxying("docs.test") as address:
        assert "leads to this machine" in ask(address, request_for(site.port))
    assert site.asked == []
    with proxying("docs.test", f"localhost:{site.port}") as address:
        assert "the page" in ask(address, request_for(site.port))


@pytest.mark.parametrize("request_for", [get, tunnel])
def test_it_goes_through_the_machines_own_proxy(site, monkeypatch, request_for):
    heard = []

    def outer(link):
        heard.append(link.recv(4096).decode())
        link.sendall(b"HTTP/1.1 200 OK\r\n\r\nfrom the outer proxy")

    listener = socket.create_server(("127.0.0.1", 0))
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:p%40ss@127.0.0.1:{listener.getsockname()[1]}")
    with closing(Server(listener, outer)), proxying("docs.test") as address:
        assert "from the outer proxy" in ask(address, request_for(8080))

    assert "docs.test:8080" in heard[0].splitlines()[0] and "Basic bWU6cEBzcw==" in heard[0]


@pytest.mark.parametrize(
    "line",
    [
        "GET /page HTTP/1.1",
        "GET http://localhost:{port}@closed.test/ HTTP/1.1",
        "GET http://closed.test\\@localhost:{port}/page HTTP/1.1",
        "CONNECT closed.test:{port}#localhost HTTP/1.1",
        "GET http://[/ HTTP/1.1",
        "\x16\x03\x01",
    ],
)
def test_a_request_that_names_no_open_site_plainly_goes_nowhere(site, line):
    with proxying("localhost") as address:
        answer = ask(address, f"{line.format(port=site.port)}\r\nHost: localhost\r\n\r\n")

    assert answer.split()[1] in ("403", "502") and site.asked == []
