"""Which addresses a download may go to."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit

_MAX_LENGTH = 8192
_HTTPS_PORT = 443


def url_problem(url: str) -> str:
    """Say what is wrong with a URL; nothing, if it is fine."""
    if len(url) > _MAX_LENGTH:
        return f"is longer than {_MAX_LENGTH:,} characters"
    try:
        parts = urlsplit(url)
        host, _ = _origin(url)
    except ValueError:
        return "is not a URL"
    if parts.scheme != "https":
        return "is not https"
    if "@" in parts.netloc:
        return "holds a user name or password"
    # URL parsers disagree about where such a host ends.
    if not host or re.search(r"[\\\s%]", parts.netloc) or re.search(r"[\x00-\x1f\x7f]", url):
        return "is not a URL"
    return ""


def redirect_problem(first: str, target: str, allowed_hosts: Collection[str]) -> str:
    """Say why a download that began at `first` may not go on to `target`."""
    if problem := url_problem(target):
        return f"an address that {problem}"
    (first_host, first_port), (host, port) = _origin(first), _origin(target)
    if host != first_host and host not in allowed_hosts:
        return f"`{host}`, which is not in its `allowedRedirectHosts`"
    if port not in (first_port, _HTTPS_PORT):
        return f"port {port} of `{host}`, which is neither its own port nor {_HTTPS_PORT}"
    return ""


def _origin(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return parts.hostname or "", _HTTPS_PORT if parts.port is None else parts.port
