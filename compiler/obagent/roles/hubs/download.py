"""HTTPS downloads that are bounded in time, in size and in where they lead."""

import os
import ssl
import time
from concurrent.futures import Future
from threading import Thread
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, ProtocolError, ProxyError

from obagent import __version__
from obagent.diagnostics import BrokenEnvironment, Diagnostic, Refusal, refusal
from obagent.diagnostics.codes import Code
from obagent.roles.hubs.settings import HubSettings
from obagent.roles.hubs.urls import redirect_problem, url_problem

MAX_REDIRECTS = 5
_HEADERS = {"User-Agent": f"obagent/{__version__}"}
_RETRY = "check the network and the hub's URLs, then try again"
# OpenSSL's X509_V_ERR codes.
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)
_OUT_OF_DATE = (9, 10)
_NOT_STRICT = range(80, 95)


class Unreachable(BrokenEnvironment):
    """The hub may well answer later."""


class Download:
    """One file from a hub. `limit` names the hub's key that sets `most`."""

    def __init__(self, hub: HubSettings, url: str, most: int, limit: str) -> None:
        self.hub, self.url, self.most, self.limit = hub, url, most, limit
        self.seconds = hub.fetch_timeout_ms / 1000

    def read(self) -> bytes:
        if problem := url_problem(self.url):
            message = f"a URL of the hub `{self.hub.name}` {problem}"
            help = "write it as https://host/path"
            raise refusal("invalid-value", message, None, help)
        deadline = time.monotonic() + self.seconds
        result: Future[bytes] = Future()

        def work() -> None:
            try:
                result.set_result(self._follow(deadline))
            except BaseException as error:
                result.set_exception(error)

        # A socket's timeout covers neither a slow name lookup nor headers that trickle in.
        Thread(target=work, daemon=True).start()
        try:
            return result.result(self.seconds)
        except (HTTPError, OSError, ValueError) as error:
            raise self._explain(error) from None

    def _follow(self, deadline: float) -> bytes:
        url = self.url
        for _ in range(MAX_REDIRECTS + 1):
            with (
                _pool(url) as pool,
                pool.request(
                    "GET",
                    url,
                    headers=_HEADERS,
                    timeout=self.seconds,
                    retries=False,
                    redirect=False,
                    preload_content=False,
                ) as response,
            ):
                if not (location := response.get_redirect_location()):
                    return self._body(response, deadline)
            url = urljoin(url, location)
            if problem := redirect_problem(self.url, url, self.hub.allowed_redirect_hosts):
                help = "if you trust that host, add it to the hub's `allowedRedirectHosts`"
                help = help if "allowedRedirectHosts" in problem else "tell the hub's owner"
                raise Refusal(self._failure(f"it redirects to {problem}", help, "unsafe-redirect"))
        problem = f"it redirects more than {MAX_REDIRECTS} times"
        raise Refusal(self._failure(problem, "tell the hub's owner", "unsafe-redirect"))

    def _body(self, response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
        if response.status != 200:
            passing = response.status in (408, 429) or response.status >= 500
            failure = self._failure(f"the server answered with status {response.status}")
            raise (Unreachable if passing else BrokenEnvironment)(failure)
        body = bytearray()
        while len(body) + (response.length_remaining or 0) <= self.most:
            if not (chunk := response.read1(1 << 16, decode_content=False)):
                return bytes(body)
            if time.monotonic() > deadline:
                raise TimeoutError
            body += chunk
        help = f"if that is as it should be, raise the hub's `{self.limit}`"
        raise Refusal(self._failure(f"it has over {self.most:,} bytes", help, "limit-exceeded"))

    def _explain(self, error: Exception) -> Refusal:
        cause = error.args[0] if error.args else None
        if isinstance(cause, ssl.SSLCertVerificationError):
            problem = f"the server's certificate is not trusted ({cause.verify_message})"
            return BrokenEnvironment(self._failure(problem, _certificate_help(cause.verify_code)))
        if isinstance(error, ProxyError):
            return Unreachable(self._failure("the proxy did not connect", "check HTTPS_PROXY"))
        if isinstance(error, NewConnectionError):
            return Unreachable(self._failure(f"no connection ({error.__cause__})"))
        if isinstance(error, TimeoutError | urllib3.exceptions.TimeoutError):
            problem = f"it timed out after {self.hub.fetch_timeout_ms:,} ms"
            return Unreachable(self._failure(problem, "try again, or raise `fetchTimeoutMs`"))
        if isinstance(error, ProtocolError):
            return Unreachable(self._failure("the answer was cut off"))
        return Unreachable(self._failure(str(error)[:200]))

    def _failure(
        self, problem: str, help: str = _RETRY, code: Code = "download-failed"
    ) -> Diagnostic:
        address = self.url.partition("?")[0]  # A query may hold a token.
        return Diagnostic(code=code, message=f"can't download {address}: {problem}", help=help)


def _certificate_help(code: int) -> str:
    if code in _NOT_STRICT:
        return (
            "a certificate on the way, often a company's authority, lacks a field such as "
            "`keyUsage`, which Python demands from 3.13 on: have it reissued, or use Python 3.12"
        )
    if code in _OUT_OF_DATE:
        return "check this machine's clock; if that is right, the certificate needs renewing"
    if code not in _UNKNOWN_AUTHORITY:
        return "check the hub's URLs, or tell the hub's owner"
    if file := os.environ.get("SSL_CERT_FILE"):
        return f"SSL_CERT_FILE names `{file}`, which lacks the authority that signed it: add that"
    return "for a private certificate authority, set SSL_CERT_FILE to its certificate"


def _pool(url: str) -> urllib3.PoolManager:
    proxies = getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    if not proxy or proxy_bypass(urlsplit(url).netloc):
        return urllib3.PoolManager()
    try:
        address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        login = unquote(address.auth) if address.auth else None
        headers = urllib3.make_headers(proxy_basic_auth=login)
        return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=headers)
    except ValueError as error:
        raise ProxyError("", error) from None  # Its own words may quote the password.
