"""The one way out for a shell under a rule on sites: an HTTP proxy that asks the judge."""

import socket
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import suppress
from ipaddress import ip_address
from threading import Thread
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

import h11

from obagent.judge.decision import Decision
from obagent.judge.sites import Site
from obagent.judge.sites.site import is_address

CONNECT_SECONDS = 30
_CHUNK = 1 << 16
_ONE_HOP = (b"connection", b"expect", b"host", b"keep-alive", b"upgrade")
Headers = list[tuple[bytes, bytes]]


class Refused(Exception):
    """Its text is for the model."""


class _Peer:
    """One side of one HTTP exchange."""

    def __init__(self, link: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.link, self.state = link, h11.Connection(role)

    def send(self, *events: h11.Event) -> None:
        for event in events:
            self.link.sendall(self.state.send(event) or b"")

    def receive(self) -> object:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            self.state.receive_data(self.link.recv(_CHUNK))
        return event

    def response(self) -> h11.Response:
        while isinstance(event := self.receive(), h11.InformationalResponse):
            pass
        if not isinstance(event, h11.Response):
            raise ConnectionError("it gave no answer")
        return event

    def pass_body(self, to: "_Peer") -> None:
        while isinstance(event := self.receive(), h11.Data):
            to.send(event)
        to.send(h11.EndOfMessage())


class Proxy:
    def __init__(
        self,
        judge: Callable[[Site], Decision],
        is_open: Callable[[Site], bool],
        tell: Callable[[str], None],
    ) -> None:
        self._judge, self._is_open, self._tell = judge, is_open, tell

    def serve(self, link: socket.socket) -> None:
        """Answer one request. The next may be for another site, so it takes a new connection."""
        client = _Peer(link, h11.SERVER)
        try:
            if isinstance(request := client.receive(), h11.Request):
                (self._tunnel if request.method == b"CONNECT" else self._relay)(client, request)
        except Refused as refusal:
            self._tell(str(refusal))
            _answer(client, 403, str(refusal))
        except (OSError, ValueError, h11.ProtocolError) as error:
            _answer(client, 502, f"the sandbox's proxy failed: {error}")

    def _tunnel(self, client: _Peer, request: h11.Request) -> None:
        site = self._judged(f"https://{request.target.decode()}")
        outer = _outer_proxy("https", site)
        with self._connect(site, outer) as link:
            if outer:
                server, target = _Peer(link, h11.CLIENT), _authority(site)
                headers = [(b"host", target), *_credentials(outer)]
                server.send(h11.Request(method="CONNECT", target=target, headers=headers))
                server.send(h11.EndOfMessage())
                if (status := server.response().status_code) != 200:
                    raise ConnectionError(f"this machine's own proxy answered {status}")
            client.receive()
            client.send(h11.Response(status_code=200, headers=[], reason=b"OK"))
            client.link.sendall(server.state.trailing_data[0] if outer else b"")
            link.sendall(client.state.trailing_data[0])
            join(client.link, link)

    def _relay(self, client: _Peer, request: h11.Request) -> None:
        url = urlsplit(request.target.decode())
        if url.scheme != "http":
            raise ConnectionError("it takes CONNECT, or a URL that starts with http://")
        site = self._judged(request.target.decode())
        outer = _outer_proxy("http", site)
        # A server of many sites goes by the header, so that must name the one that was judged.
        host = _authority(site).removesuffix(b":80")
        target = url._replace(scheme="", netloc="", path=url.path or "/").geturl().encode()
        headers = [(b"Host", host), *_passed(request.headers.raw_items()), *_credentials(outer)]
        with self._connect(site, outer) as link:
            server = _Peer(link, h11.CLIENT)
            target = b"http://" + host + target if outer else target
            server.send(h11.Request(method=request.method, target=target, headers=headers))
            if client.state.they_are_waiting_for_100_continue:
                client.send(h11.InformationalResponse(status_code=100, headers=[]))
            client.pass_body(server)
            answer = server.response()
            headers = _passed(answer.headers.raw_items())
            status, reason = answer.status_code, answer.reason
            client.send(h11.Response(status_code=status, headers=headers, reason=reason))
            server.pass_body(client)

    def _judged(self, url: str) -> Site:
        if (site := Site.of(url)) is None:
            raise Refused(
                "a rule on sites holds, and a program asked for a host that is not clear."
            )
        if (decision := self._judge(site)).verdict != "allow":
            raise Refused(decision.reason)
        return site

    def _connect(self, site: Site, outer: SplitResult | None) -> socket.socket:
        if outer:
            return connect([outer.hostname or ""], outer.port or 80)
        found = socket.getaddrinfo(site.host, site.port, type=socket.SOCK_STREAM)
        addresses = [*dict.fromkeys(str(address[0]) for *_, address in found)]
        if not is_address(site.host):
            addresses = [each for each in addresses if self._may_stand_for(each, site.port)]
        if not addresses:
            raise Refused(f"`{site}` leads to this machine, and `localhost:{site.port}` is closed.")
        return connect(addresses, site.port)

    def _may_stand_for(self, address: str, port: int) -> bool:
        """Anyone can point a name at this machine, so that address must be open in itself."""
        site = Site.at(address.partition("%")[0], port)
        if site is None:
            return False
        parsed = ip_address(site.host)
        if parsed.is_loopback or parsed.is_unspecified:
            return self._is_open(site) or self._is_open(Site("localhost", port))
        return self._is_open(site) or not parsed.is_link_local


def connect(hosts: Iterable[str], port: int) -> socket.socket:
    failure: OSError = ConnectionError()
    for host in hosts:
        try:
            link = socket.create_connection((host, port), CONNECT_SECONDS)
        except OSError as error:
            failure = error
            continue
        link.settimeout(None)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link
    raise failure


def join(one: socket.socket, other: socket.socket) -> None:
    """Pass bytes both ways, until both have no more to say."""
    back = Thread(target=_pour, args=(other, one), daemon=True)
    back.start()
    _pour(one, other)
    back.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    how = socket.SHUT_RDWR
    with suppress(OSError):
        while data := source.recv(_CHUNK):
            sink.sendall(data)
        how = socket.SHUT_WR
    with suppress(OSError):
        sink.shutdown(how)


def _answer(client: _Peer, status: int, text: str) -> None:
    body = f"obagent: {text}\n".encode()
    headers = [("content-length", str(len(body))), ("connection", "close")]
    with suppress(OSError, h11.ProtocolError):
        client.send(h11.Response(status_code=status, headers=headers), h11.Data(data=body))


def _passed(headers: Headers) -> Headers:
    kept = [(n, v) for n, v in headers if not n.lower().startswith(b"proxy-")]
    return [*((n, v) for n, v in kept if n.lower() not in _ONE_HOP), (b"Connection", b"close")]


def _authority(site: Site) -> bytes:
    return (
        f"[{site.host}]:{site.port}" if ":" in site.host else f"{site.host}:{site.port}"
    ).encode()


def _outer_proxy(scheme: str, site: Site) -> SplitResult | None:
    """The proxy that this machine itself must use."""
    url = getproxies_environment().get(scheme)
    local = site.host == "localhost" or (
        is_address(site.host) and ip_address(site.host).is_loopback
    )
    if not url or local or proxy_bypass(str(site)):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def _credentials(outer: SplitResult | None) -> Headers:
    if not outer or outer.username is None:
        return []
    secret = b64encode(unquote(f"{outer.username}:{outer.password or ''}").encode())
    return [(b"Proxy-Authorization", b"Basic " + secret)]
